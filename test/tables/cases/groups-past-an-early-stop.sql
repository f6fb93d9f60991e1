-- HAVING or the select list raises an error on a group that PostgreSQL stops before.
CREATE TABLE t AS SELECT g % 50 AS k, CASE WHEN g % 50 = 40 THEN 0 ELSE 1 END AS v, (g % 50 <> 0)::int AS w FROM generate_series(1, 6000) g;
ANALYZE t;
-- @cache t
-- @check fallback
SELECT count(*) FROM (SELECT k, 100 / sum(w) FROM t GROUP BY k LIMIT 1) s;
-- @check fallback
SELECT share > 0 FROM (SELECT 1000 / sum(w) AS share FROM t GROUP BY k LIMIT 1) s;
-- @check fallback
SELECT EXISTS (SELECT FROM t GROUP BY k HAVING 1000 / sum(w) > 0);
SET enable_hashagg = off;
-- @check
SELECT k, 1000 / sum(v) FROM t GROUP BY k ORDER BY k LIMIT 2;
-- @check fallback
SELECT k FROM t GROUP BY k HAVING 1000 / sum(v) > 0 ORDER BY k LIMIT 2;
BEGIN;
DECLARE c NO SCROLL CURSOR FOR SELECT k FROM t GROUP BY k HAVING 1000 / sum(v) > 0 ORDER BY k;
-- @check fallback
FETCH 2 FROM c;
COMMIT;
