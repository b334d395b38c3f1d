-- First boot to first ready by region and instance type, slowest first.
SELECT pool, region, instance_type,
       count(*) AS instances,
       quantile_disc(bootstrap_s, 0.5) AS median_s,
       quantile_disc(bootstrap_s, 0.9) AS p90_s,
       max(bootstrap_s) AS slowest_s
FROM instances
WHERE bootstrap_s IS NOT NULL
GROUP BY pool, region, instance_type
ORDER BY median_s DESC, pool, region, instance_type
