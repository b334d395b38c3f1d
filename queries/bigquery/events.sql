-- Worker events for 2026-03-02 up to 2026-03-09. Change the bucket and the dates.
-- A day is added on each side, as a filter on time cuts the lives that cross it. Give idlewise the
-- real window with --since and --until.
EXPORT DATA OPTIONS (uri = 'gs://BUCKET/events/*.parquet', format = 'PARQUET', overwrite = TRUE) AS
SELECT timestamp, eventType, worker, workerPoolId, workerId, region, instanceType, taskId, runId
FROM `moz-fx-data-shared-prod.taskclusteretl.worker_metrics`
WHERE timestamp >= TIMESTAMP '2026-03-01' AND timestamp < TIMESTAMP '2026-03-10';
