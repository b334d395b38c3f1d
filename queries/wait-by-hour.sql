-- How long tasks waited, by the hour of the day (UTC) in which they became pending.
-- It needs run records: worker logs do not say when a task became pending.
WITH waits AS (
    SELECT pool, date_part('hour', scheduled) AS hour_utc, wait_s
    FROM runs
    WHERE wait_s IS NOT NULL
)
SELECT pool, hour_utc,
       count(*) AS runs,
       avg(wait_s) AS mean_s,
       quantile_disc(wait_s, 0.95) AS p95_s
FROM waits
GROUP BY pool, hour_utc
ORDER BY pool, hour_utc
