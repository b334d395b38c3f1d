-- Each instance's uptime and cost per day, for 2026-03-02 up to 2026-03-09. Change the bucket and the dates.
-- worker_usage begins on 2026-02-14.
-- The two tables differ in letter case, and neither names a pool: idlewise matches them to workers by id.
EXPORT DATA OPTIONS (uri = 'gs://BUCKET/bills/*.parquet', format = 'PARQUET', overwrite = TRUE) AS
WITH charges AS (
  SELECT LOWER(zone) AS zone, LOWER(instance_id) AS instance_id, usage_start_date, uptime, CAST(NULL AS FLOAT64) AS total_cost
  FROM `moz-fx-data-shared-prod.fxci.worker_usage`
  WHERE usage_start_date >= DATE '2026-03-02' AND usage_start_date < DATE '2026-03-09'
  UNION ALL
  SELECT LOWER(zone), LOWER(instance_id), usage_start_date, NULL, total_cost
  FROM `moz-fx-data-shared-prod.fxci.worker_costs`
  WHERE usage_start_date >= DATE '2026-03-02' AND usage_start_date < DATE '2026-03-09'
)
SELECT zone, instance_id, usage_start_date, SUM(uptime) AS uptime, SUM(total_cost) AS total_cost
FROM charges
WHERE instance_id IS NOT NULL
GROUP BY zone, instance_id, usage_start_date;
