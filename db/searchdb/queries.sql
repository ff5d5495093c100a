-- strpos takes the text as it is, where LIKE would read % and _ in it.

-- name: Bookings :many
SELECT b.id, b.name, b.state, b.gpus, pools.name AS pool, p.name AS owner
FROM bookings b JOIN pools ON pools.id = b.pool_id JOIN principals p ON p.id = b.owner_id
WHERE b.id = @id::bigint OR strpos(lower(b.name), lower(@text::text)) > 0
  AND (b.state IN ('pending_approval', 'scheduled', 'queued', 'active') OR b.id > (SELECT max(newest.id) FROM bookings newest) - @newest::bigint)
ORDER BY b.id = @id DESC, b.state IN ('pending_approval', 'scheduled', 'queued', 'active') DESC, b.owner_id = @reader_id DESC, b.id DESC
LIMIT @most;

-- name: Nodes :many
SELECT n.name, count(*)::integer AS gpus FROM nodes n JOIN gpus g ON g.node_id = n.id AND g.retired_at IS NULL
GROUP BY n.id HAVING strpos(lower(n.name), lower(@text::text)) > 0 OR bool_or(lower(g.uuid) = lower(@text))
ORDER BY length(n.name), n.name LIMIT @most;

-- name: Teams :many
SELECT name FROM teams WHERE strpos(lower(name), lower(@text::text)) > 0 ORDER BY length(name), name LIMIT @most;

-- name: People :many
SELECT id, name FROM principals p
WHERE kind <> 'bootstrap' AND (strpos(lower(p.name), lower(@text::text)) > 0 OR EXISTS (SELECT FROM unix_users u WHERE u.principal_id = p.id AND u.name = @text))
ORDER BY length(p.name), p.name LIMIT @most;
