-- An aggregate with DISTINCT, ORDER BY, grouping sets or a computed argument is treated as the plain one.
CREATE TABLE harvest AS SELECT g AS id, g % 3 AS field, nullif(g % 4, 0) AS crop, g * 17 % 40 AS kilos FROM generate_series(1, 15000) g;
CREATE SCHEMA lookalike;
CREATE AGGREGATE lookalike.sum(int) (sfunc = int4larger, stype = int);
CREATE OPERATOR lookalike.< (leftarg = int, rightarg = int, function = int4gt);
VACUUM ANALYZE harvest;
-- @cache harvest
-- @check
SELECT field, count(DISTINCT kilos), sum(DISTINCT kilos), sum(kilos) FROM harvest GROUP BY field ORDER BY field;
-- @check scan
SELECT field, array_agg(id ORDER BY id DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY kilos) FROM harvest WHERE id < 12 GROUP BY field ORDER BY field;
-- @check declined
SELECT field, crop, grouping(field, crop), sum(kilos) FROM harvest GROUP BY ROLLUP (field, crop) ORDER BY 3, 1, 2;
-- @check declined
SELECT sum(kilos * 2 - field), sum(octet_length(id::text)), sum(3), count(NULL::int), max(2.5) FROM harvest;
-- @check scan
SELECT lookalike.sum(kilos), count(*) FROM harvest WHERE kilos OPERATOR(lookalike.<) 30;
