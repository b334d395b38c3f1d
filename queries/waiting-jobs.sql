-- Jobs that have not started, as an squeue snapshot or sacct lists them, most important first.
-- Under a node cap, these are the sizes that should be booting.
SELECT job_id, priority, size, cores, requested_bytes / 1048576 AS memory_mib, state
FROM jobs
WHERE started IS NULL AND resolved IS NULL
ORDER BY priority DESC NULLS LAST, job_id
