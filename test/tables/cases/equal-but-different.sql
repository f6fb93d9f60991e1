-- Values that are equal but print differently make two groups, or one that prints a value nobody stored.
CREATE TABLE twins AS SELECT g AS id, g % 2 AS side, (CASE WHEN g % 2 = 0 THEN '0' ELSE '-0' END)::float8 AS zero, CASE WHEN g % 2 = 0 THEN 1.0 ELSE 1.000 END AS one, CASE WHEN g % 2 = 0 THEN 'NaN'::float8 ELSE -('NaN'::float8) END AS nan, (CASE WHEN g % 2 = 0 THEN 'a' ELSE 'a  ' END)::bpchar AS padded, (CASE WHEN g % 2 = 0 THEN '1 day' ELSE '24 hours' END)::interval AS day FROM generate_series(1, 4000) g;
-- @cache twins
-- @check fallback
SELECT count(*) FROM twins GROUP BY zero;
-- @check fallback
SELECT count(*) FROM twins GROUP BY one;
-- @check
SELECT nan, count(*) FROM twins GROUP BY nan;
-- @check declined
SELECT count(*) FROM twins GROUP BY padded;
-- @check declined
SELECT count(*) FROM twins GROUP BY day;
-- @check fallback
SELECT side, zero, one FROM twins GROUP BY 1, 2, 3 ORDER BY 1;
-- @check declined
SELECT side, padded FROM twins GROUP BY 1, 2 ORDER BY 1;
-- @check fallback
SELECT side, min(zero), max(zero), sum(zero), min(one), max(one) FROM twins GROUP BY side ORDER BY side;
-- @check fallback
SELECT min(zero), max(zero), min(one), max(one) FROM twins;
-- @check declined
SELECT count(DISTINCT zero), count(DISTINCT one), count(DISTINCT nan), count(DISTINCT padded) FROM twins;
-- @check scan
SELECT id, zero, one, padded FROM twins WHERE zero = 0 AND one = 1 AND id < 5 ORDER BY id;
