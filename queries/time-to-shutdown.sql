-- How long each pool's instances last from their final taskFinish to instanceShutdown.
-- Instances that ran nothing, or logged no shutdown, have no such time and are left out.
SELECT pool,
       count(*) AS instances,
       quantile_disc(time_to_shutdown_s, 0.5) AS median_s,
       quantile_disc(time_to_shutdown_s, 0.9) AS p90_s,
       sum(time_to_shutdown_s) / 3600 AS total_hours
FROM instances
WHERE time_to_shutdown_s IS NOT NULL
GROUP BY pool
ORDER BY total_hours DESC, pool
