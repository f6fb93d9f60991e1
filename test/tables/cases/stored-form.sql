-- A function that reports how a value is stored sees the dictionary's copy, which is never short or compressed.
CREATE TABLE t AS SELECT g AS id, repeat('ab', g % 3 * 2000) || g % 7 AS body, array_fill(g % 2, ARRAY[g % 3 * 2000]) AS list FROM generate_series(1, 600) g;
-- @cache t
-- @check declined
SELECT sum(pg_column_size(body)), max(pg_column_size(list)) FROM t;
-- @check declined
SELECT pg_column_compression(body), count(*) FROM t GROUP BY 1 ORDER BY 1;
-- @check declined
SELECT id FROM t WHERE pg_column_compression(body) || '!' = 'pglz!' OR pg_column_size(body) = 2 ORDER BY id;
