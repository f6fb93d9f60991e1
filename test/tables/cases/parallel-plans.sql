-- Under or beside a Gather, each worker returns the whole result, or a fallback loses its workers' rows.
CREATE TABLE pings AS SELECT g AS id, g % 7 AS host, g * 3 % 500 AS delay, (g % 11)::numeric AS cost FROM generate_series(1, 20000) g;
CREATE TABLE hosts AS SELECT g AS id, g % 7 AS host FROM generate_series(1, 5000) g;
CREATE FUNCTION slowest(wanted int) RETURNS int LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$ BEGIN RETURN (SELECT max(delay) FROM pings WHERE host = wanted); END $$;
UPDATE pings SET cost = 'NaN' WHERE id = 19000;
ANALYZE hosts;
-- @cache pings
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
-- @check
SELECT host, count(*), sum(delay) FROM pings GROUP BY host ORDER BY host;
-- @check fallback
SELECT host, sum(cost) FROM pings GROUP BY host ORDER BY host;
-- @check fallback
SELECT k, (SELECT sum(cost) FROM pings WHERE id > k) FROM unnest(ARRAY[5, 19500, 7]) k;
-- @check scan
SELECT count(*), sum(p.delay) FROM hosts h JOIN pings p USING (id) WHERE p.delay < 100;
-- @check
SELECT count(*), sum(s.n) FROM hosts JOIN (SELECT host, count(*) AS n FROM pings GROUP BY host) s USING (host);
-- @check
SELECT count(*) FROM hosts WHERE md5(id::text) < '8' AND id < (SELECT max(delay) FROM pings);
-- @check scan
SELECT count(*), sum(id) FROM (SELECT id FROM pings WHERE delay = 3 UNION ALL SELECT id FROM hosts WHERE host = 1) s;
-- @check
SELECT sum(slowest(host)) FROM hosts WHERE id % 500 = 0;
-- @check scan
SELECT host, length(string_agg('x', '')) FROM pings WHERE delay < 50 GROUP BY host ORDER BY host;
-- must raise SQLSTATE 22012
-- @check fallback
SELECT sum(id / (id - 15000)) FROM pings;
UPDATE pings SET delay = delay + 1 WHERE id % 50 = 0;
-- @check
SELECT host, count(*), sum(delay) FROM pings GROUP BY host ORDER BY host;
-- @check scan
SELECT id FROM pings WHERE delay = 1 ORDER BY id;
SET parallel_leader_participation = off;
-- @check
SELECT host, count(*), sum(delay) FROM pings GROUP BY host ORDER BY host;
SELECT set_config(name, 'on', false) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
-- @check
SELECT host, count(*), sum(delay) FROM pings GROUP BY host ORDER BY host;
-- @check scan
SELECT id FROM pings WHERE delay = 1 ORDER BY id;
-- An expression that may fail is evaluated in a subtransaction, while this statement has a command open.
-- @check
CREATE TABLE recent AS SELECT host, count(*) FROM pings WHERE id > extract(year FROM now() - interval '3000 years') GROUP BY host;
