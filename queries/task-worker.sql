-- What happened to the workers that ran one task. Give --param task_id=ID.
WITH hosts AS (
    SELECT DISTINCT pool, worker_id FROM runs WHERE task_id = $task_id
)
SELECT pool, worker_id, phase, started, duration_s
FROM phases
INNER JOIN hosts USING (pool, worker_id)
ORDER BY started, pool, worker_id
