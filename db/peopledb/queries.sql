-- name: ListPeople :many
SELECT p.id, p.name, p.email, p.admin, p.signed_in_at, p.disabled_at,
    ARRAY(SELECT t.name FROM members m JOIN teams t ON t.id = m.team_id WHERE m.principal_id = p.id ORDER BY t.name)::text[] AS teams,
    (SELECT count(*) FROM tokens t WHERE t.principal_id = p.id AND t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > @now::timestamptz)) AS tokens,
    coalesce(live.bookings, 0)::bigint AS bookings,
    (SELECT count(*) FROM service_accounts a WHERE a.owner_id = p.id AND a.revoked_at IS NULL) AS service_accounts
FROM (
    SELECT * FROM principals
    WHERE kind = 'person' AND strpos(lower(name || ' ' || email), lower(@search::text)) > 0 AND (disabled_at IS NOT NULL OR NOT @only_disabled::boolean)
    ORDER BY lower(name), id OFFSET @skip::bigint LIMIT @row_limit::bigint
) p
LEFT JOIN (
    SELECT owner_id, count(*) AS bookings FROM bookings WHERE state IN ('pending_approval', 'scheduled', 'queued', 'active') GROUP BY owner_id
) live ON live.owner_id = p.id
ORDER BY lower(p.name), p.id;
