-- What the rows show to have happened, by the action under which it is audited.
WITH happened (subject, action) AS (
    SELECT 'booking/' || id, 'booking.create' FROM bookings WHERE replaces_id IS NULL
    UNION ALL SELECT 'booking/' || booking_id, 'booking.' || kind FROM booking_events
              WHERE kind IN ('started', 'borrowed', 'noticed', 'interrupted', 'promise_broken', 'ended', 'cancelled', 'lapsed')
    UNION ALL SELECT 'node/' || name, 'node.enroll' FROM nodes
    UNION ALL SELECT 'join_token/' || id, 'join_token.create' FROM join_tokens
    UNION ALL SELECT 'join_token/' || id, 'join_token.revoke' FROM join_tokens WHERE revoked_at IS NOT NULL
    UNION ALL SELECT 'principal/' || id, 'service_account.create' FROM service_accounts
    UNION ALL SELECT 'approval/' || id, 'approval.request' FROM approval_requests
    UNION ALL SELECT 'finding/' || id, 'finding.open' FROM findings
    UNION ALL SELECT 'period/' || to_char(month, 'YYYY-MM'), 'period.close' FROM closed_months
    UNION ALL SELECT 'dispute/' || id, 'dispute.answer' FROM disputes WHERE answered_at IS NOT NULL
), counted AS (
    SELECT lower(subject) AS subject, action, 1 AS happened, 0 AS audited FROM happened
    UNION ALL
    SELECT lower(subject), action, 0, 1 FROM audit_events WHERE NOT denied
)
SELECT format('%s has %s audit events %s, and needs %s', subject, sum(audited), action, sum(happened))
FROM counted GROUP BY subject, action HAVING sum(audited) < sum(happened)
UNION ALL
SELECT format('booking/%s is %s, and its history does not say so', b.id, b.state) FROM bookings b
WHERE b.state IN ('ended', 'cancelled')
  AND NOT EXISTS (SELECT FROM booking_events e WHERE e.booking_id = b.id AND e.kind IN ('ended', 'cancelled', 'lapsed'))
