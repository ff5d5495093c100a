WITH closed AS (
    SELECT * FROM unnest(@closed_months::date[], @digits::integer[]) AS c (month, digits)
), lines AS (
    SELECT month, corrects, team_id, project, payer_id, booking_id, pool_id, unit_price, gpu_seconds, credit FROM closed_lines
    UNION ALL
    SELECT month, corrects, coalesce(team_id, 0), project, coalesce(payer_id, 0), coalesce(booking_id, 0), pool_id, unit_price, -gpu_seconds, -credit
    FROM charges WHERE month IN (SELECT month FROM closed)
), subtotals AS (
    SELECT month, team_id, pool_id, gpu_seconds, amount FROM closed_subtotals
    UNION ALL
    SELECT month, team_id, pool_id, -gpu_seconds, credit - coalesce(cost(gpu_seconds, unit_price, digits), 0) FROM closed_lines JOIN closed USING (month)
)
SELECT format('in %s, the frozen line of team %s and booking %s differs from its charges by %s GPU-seconds and %s of credit',
              to_char(month, 'YYYY-MM'), team_id, booking_id, sum(gpu_seconds), sum(credit))
FROM lines GROUP BY month, corrects, team_id, project, payer_id, booking_id, pool_id, unit_price
HAVING sum(gpu_seconds) <> 0 OR sum(credit) <> 0
UNION ALL
SELECT format('in %s, the subtotal of team %s in pool %s differs from its lines by %s GPU-seconds and an amount of %s',
              to_char(month, 'YYYY-MM'), team_id, pool_id, sum(gpu_seconds), trim_scale(sum(amount)))
FROM subtotals GROUP BY month, team_id, pool_id
HAVING sum(gpu_seconds) <> 0 OR sum(amount) <> 0
