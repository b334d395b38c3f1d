-- Each pool's hours by phase: the figures of `idlewise waste`, as a start for your own.
SELECT pool, phase, sum(hours) AS total_hours
FROM phases
GROUP BY pool, phase
ORDER BY pool, phase
