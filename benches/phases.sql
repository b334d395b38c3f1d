-- DuckDB's way to each pool's hours by phase, which `idlewise waste` is timed against.
-- It is right only for whole logs of workers that run one task at a time.
WITH events AS (
    SELECT id, from_json(split_part(message, 'WORKER_METRICS ', 2),
                         '{"workerPoolId": "TEXT", "workerId": "TEXT", "eventType": "TEXT", "timestamp": "BIGINT"}') AS event
    FROM read_csv($archives, auto_detect = false, header = false, delim = '\t', quote = '', escape = '', columns = {
        id: 'UBIGINT', generated_at: 'TEXT', received_at: 'TEXT', source_id: 'TEXT', source_name: 'TEXT',
        source_ip: 'TEXT', facility: 'TEXT', severity: 'TEXT', program: 'TEXT', message: 'TEXT'})
    WHERE message LIKE '%WORKER_METRICS %'
), gaps AS (
    SELECT event.workerPoolId AS pool, event.eventType AS opens, event.timestamp AS since,
           lead(event.eventType) OVER in_order AS closes,
           lead(event.timestamp) OVER in_order AS until,
           min(event.timestamp) FILTER (event.eventType = 'workerReady') OVER worker AS first_ready,
           max(event.timestamp) FILTER (event.eventType = 'taskStart') OVER worker AS last_start
    FROM events
    WINDOW worker AS (PARTITION BY event.workerPoolId, event.workerId),
           in_order AS (PARTITION BY event.workerPoolId, event.workerId ORDER BY event.timestamp, id)
)
SELECT pool,
       CASE WHEN until <= first_ready THEN 'bootstrap'
            WHEN opens = 'taskStart' THEN 'task'
            WHEN last_start IS NULL THEN 'unused'
            WHEN closes = 'taskStart' THEN 'idle'
            WHEN closes = 'instanceShutdown' THEN 'final_idle'
            WHEN until <= last_start THEN 'reboot'
            ELSE 'final_reboot' END AS phase,
       sum(until - since) / 3600 AS hours
FROM gaps
WHERE until > since
GROUP BY pool, phase
