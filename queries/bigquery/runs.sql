-- Runs with their pool and label, for 2026-03-02 up to 2026-03-09. Change the bucket and the dates.
-- Both tables must be filtered on submission_date, which is the day of export and can follow the run.
-- A task's row is written when its first run resolves, so tasks are taken from a week earlier.
-- Rows come from a message queue, and can repeat.
EXPORT DATA OPTIONS (uri = 'gs://BUCKET/runs/*.parquet', format = 'PARQUET', overwrite = TRUE) AS
WITH described AS (
  SELECT task_id, MAX(task_queue_id) AS task_queue_id, MAX(tags.label) AS label
  FROM `moz-fx-data-shared-prod.fxci.tasks`
  WHERE submission_date >= DATE '2026-02-23' AND submission_date <= DATE '2026-03-10'
  GROUP BY task_id
)
SELECT described.task_queue_id, described.label, run.task_id, run.run_id, run.worker_group, run.worker_id,
       run.scheduled, run.started, run.resolved, run.state, run.reason_resolved
FROM `moz-fx-data-shared-prod.fxci.task_runs` AS run
INNER JOIN described ON described.task_id = run.task_id
WHERE run.submission_date >= DATE '2026-03-02' AND run.submission_date <= DATE '2026-03-10'
QUALIFY ROW_NUMBER() OVER (PARTITION BY run.task_id, run.run_id ORDER BY run.resolved DESC) = 1;
