-- Every instance that ran nothing, longest-lived first.
-- One that may still be alive, or whose start was not seen, is not listed.
SELECT pool, worker_id, started, hours * 3600 AS life_s
FROM instances
WHERE unused
ORDER BY life_s DESC, pool, worker_id, started
