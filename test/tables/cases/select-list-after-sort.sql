-- PostgreSQL evaluates a volatile or costly select list after the sort, and only for the rows that are read.
CREATE TABLE t AS SELECT g AS id, g % 10 AS k, g * 7919 % 1009 AS v, md5(g::text) AS s FROM generate_series(1, 6000) g;
CREATE SEQUENCE ranks;
CREATE FUNCTION checked(id int) RETURNS int LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$ BEGIN RETURN 1 / (id - 5007); END $$;
ANALYZE t;
-- @cache t
-- @check
SELECT * FROM (SELECT k, nextval('ranks') FROM t GROUP BY k ORDER BY sum(v) DESC, k) s ORDER BY k;
-- @check
SELECT sum(k * n) FROM (SELECT k, nextval('ranks') AS n FROM t GROUP BY k ORDER BY sum(v) DESC, k) s;
CREATE FUNCTION ticket(k int) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN nextval('ranks'); END $$;
-- @check
SELECT k, n FROM (SELECT k FROM t GROUP BY k ORDER BY sum(v) DESC, k) s, ticket(k) n ORDER BY k;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
-- @check scan
SELECT id, checked(id) FROM t WHERE k = 7 ORDER BY s || id LIMIT 2;
