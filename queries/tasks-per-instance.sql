-- How many instances ran 0, 1, 2 and more tasks.
-- A pool whose instances mostly run one task gains little from keeping them.
SELECT pool, tasks, count(*) AS instances
FROM instances
GROUP BY pool, tasks
ORDER BY pool, tasks
