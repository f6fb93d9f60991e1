-- TABLESAMPLE is ignored and the whole table is aggregated.
CREATE TABLE ballots AS SELECT g AS id, g % 4 AS ward FROM generate_series(1, 20000) g;
VACUUM ANALYZE ballots;
-- @cache ballots
-- @check declined
SELECT count(*), sum(id) FROM ballots TABLESAMPLE BERNOULLI (0);
-- @check declined
SELECT count(*) BETWEEN 1000 AND 9000 FROM ballots TABLESAMPLE BERNOULLI (25) REPEATABLE (8);
-- @check declined
SELECT ward, count(*) FROM ballots TABLESAMPLE SYSTEM (0) WHERE id > 5 GROUP BY ward ORDER BY ward;
-- @check declined
SELECT count(*), sum(id) FROM ballots TABLESAMPLE SYSTEM (100);
