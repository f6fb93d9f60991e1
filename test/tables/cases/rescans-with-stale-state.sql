-- A rescan keeps a hash table or a search that was made for other parameters.
CREATE TABLE t AS SELECT g AS id, (g % 100)::numeric AS n, g % 7 AS k, decode(md5(g::text), 'hex') AS frame FROM generate_series(1, 2000) g;
CREATE TABLE wanted AS SELECT g AS x, g AS k FROM generate_series(1, 6) g;
CREATE TABLE bounds (x int, bound numeric);
INSERT INTO bounds VALUES (1, 1), (2, 'NaN'), (2, 1);
ANALYZE t, wanted, bounds;
-- @cache t
-- NaN makes one loop fall back, so that the engine's rows and PostgreSQL's take turns at the hashed subquery.
-- @check fallback
SELECT s, (SELECT array_agg((SELECT array_agg(DISTINCT k) FROM t WHERE n <= bound AND (k IN (SELECT k FROM wanted WHERE x = s) OR k < 0))::text) FROM bounds WHERE x = s) FROM generate_series(1, 2) s;
-- A Sort stands between the scan and the function that has the parameter.
SET enable_memoize = off;
-- @check scan
SELECT size, (SELECT count(*) FROM (SELECT * FROM (SELECT frame, id FROM t WHERE id > (SELECT 0) OFFSET 0) a ORDER BY id) s, gpu_crc_filter(frame, size)) FROM (VALUES (16), (2), (4)) v (size);
