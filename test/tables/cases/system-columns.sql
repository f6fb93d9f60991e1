-- Queries that need ctid, tableoid or the whole row (UPDATE, DELETE, row locks, catalogue reads) crash or hit wrong rows.
CREATE TABLE crates AS SELECT g AS id, g % 50 AS slot, nullif(g % 7, 0) AS load FROM generate_series(1, 10000) g;
VACUUM ANALYZE crates;
-- @cache crates
-- @check scan
SELECT tableoid::regclass, count(*), count(DISTINCT ctid) FROM crates WHERE slot < 9 GROUP BY tableoid ORDER BY 1;
-- @check scan
SELECT count(c), count(*) FILTER (WHERE c IS NOT NULL) FROM crates c WHERE slot = 3;
-- @check declined
SELECT count(*), sum(id) FROM (SELECT id FROM crates WHERE slot = 4 FOR UPDATE) s;
-- @check declined
WITH u AS (UPDATE crates SET slot = slot + 1 WHERE slot >= 45 RETURNING id) SELECT count(*), sum(id) FROM u;
-- @check declined
WITH d AS (DELETE FROM crates WHERE slot = 50 OR load IS NULL RETURNING id) SELECT count(*), sum(id) FROM d;
-- @check
SELECT count(*), sum(slot), sum(load) FROM crates;
-- @check declined
SELECT tableoid::regclass, count(*) FROM pg_attribute WHERE attrelid = 'crates'::regclass AND attnum > 0 GROUP BY tableoid ORDER BY 1;
