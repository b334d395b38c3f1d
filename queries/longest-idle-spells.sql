-- The 50 longest times that a worker was up and had no task.
-- One far past its pool's timeout is a worker that failed to stop.
SELECT pool, worker_id, phase, started, duration_s
FROM phases
WHERE phase IN ('idle', 'final_idle', 'unused')
ORDER BY duration_s DESC, pool, worker_id, started
LIMIT 50
