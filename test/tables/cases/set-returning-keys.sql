-- A key that gives several rows for each value is evaluated as if it gave one.
CREATE TABLE t AS SELECT 'a b' || g % 7 AS words, ARRAY[g % 3, g % 5] AS tags FROM generate_series(1, 600) g;
-- @cache t
-- @check declined
SELECT unnest(tags), count(*) FROM t GROUP BY 1 ORDER BY 1;
-- @check declined
SELECT upper(regexp_split_to_table(words, ' ')), count(*) FROM t GROUP BY 1 ORDER BY 1;
-- @check
SELECT unnest(ARRAY[words, 'c']), count(*) FROM t GROUP BY words ORDER BY 1, 2;
