-- The views, the settings and the catalog entries.

SELECT pid <> pg_backend_pid() AS own_process, (device IS NULL) = (reason IS NOT NULL) AS explained,
       host_memory_used BETWEEN 0 AND host_memory_budget AS host_within_budget,
       coalesce(device_memory_used, 0) <= coalesce(device_memory_budget, 0) AS device_within_budget,
       resident_values >= 0 AND restarts >= 0 AS counted
FROM gpuagg_engine;

-- Rows are input elements or windows. gpu_crc is not counted.
SELECT gpu_argmin('{3,2,1}'::int[]), gpu_argmin('{1,2}'::real[]), gpu_argmax('{a,b}'::text[]),
       gpu_crc_count('0123456789', stride => 2), gpu_crc('123456789');
SELECT operation, engine = 'postgres' AS on_postgres, fallback_reason, calls, resident_calls, rows,
       total_ms >= 0 AS timed
FROM gpuagg_stats ORDER BY operation COLLATE "C";

-- The counters are not transactional.
BEGIN;
SELECT gpu_argmin('{1}'::int[]);
ROLLBACK;
SELECT calls FROM gpuagg_stats WHERE operation = 'gpu_argmin';

-- A reset covers calls that the session has not reported yet.
SELECT gpu_sum('{1}'::int[]);
SELECT gpuagg_stats_reset();
SELECT count(*) FROM gpuagg_stats;

SELECT name, context, vartype, unit, enumvals FROM pg_settings
WHERE name IN ('gpuagg.engine', 'gpuagg.host_memory', 'gpuagg.device_memory', 'gpuagg.threads')
ORDER BY name COLLATE "C";
SELECT boot_val FROM pg_settings WHERE name = 'gpuagg.engine';

\set VERBOSITY sqlstate
SET gpuagg.engine = 'tpu';
SET gpuagg.threads = -1;
SET gpuagg.host_memory = '1GB';
SET gpuagg.misspelt = 1;
\set VERBOSITY default

-- Each function has a comment, and only those for monitoring and caching are not parallel safe.
SELECT proname, proparallel, obj_description(p.oid, 'pg_proc') IS NOT NULL AS commented
FROM pg_proc p
JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_proc'::regclass, p.oid, 'e')
JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'gpuagg'
WHERE proparallel <> 's' OR obj_description(p.oid, 'pg_proc') IS NULL
ORDER BY proname;
