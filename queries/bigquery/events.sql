-- Worker events for 2025-03-03 up to 2025-03-10. Change the bucket, the table and the dates.
-- A day is added on each side, as a filter on time cuts the lives that cross it. Give idlewise the
-- real window with --since and --until.
EXPORT DATA OPTIONS (uri = 'gs://BUCKET/events/*.parquet', format = 'PARQUET', overwrite = TRUE) AS
SELECT timestamp, eventType, worker, workerPoolId, workerId, region, instanceType, taskId, runId
FROM `PROJECT.taskclusteretl.worker_metrics`
WHERE timestamp >= TIMESTAMP '2025-03-02' AND timestamp < TIMESTAMP '2025-03-11';
