-- A subquery or a volatile function lets the error of a group through that PostgreSQL stops before.
CREATE TABLE t AS SELECT g % 50 AS k, CASE WHEN g % 50 = 40 THEN 0 ELSE 1 END AS v, (g % 50 <> 0)::int AS w FROM generate_series(1, 6000) g;
CREATE TABLE one AS SELECT 1 AS id;
ANALYZE t, one;
-- @cache t
-- @check fallback
SELECT EXISTS (SELECT FROM t GROUP BY k HAVING 1000 / sum(w) > (SELECT id FROM one));
-- @check fallback
SELECT share > 0 FROM (SELECT 1000 / sum(w) + (SELECT id FROM one) AS share FROM t GROUP BY k LIMIT 1) s;
SET enable_hashagg = off;
-- @check fallback
SELECT k, (SELECT 0) FROM t GROUP BY k HAVING 1000 / sum(v) > 0 ORDER BY k LIMIT 2;
-- @check postgres
SELECT k, random() * 0 FROM t GROUP BY k HAVING 1000 / sum(v) > 0 ORDER BY k LIMIT 2;
-- @check fallback
SELECT k FROM t GROUP BY k HAVING 1000 / sum(v) > (SELECT id FROM one) ORDER BY k LIMIT 2;
