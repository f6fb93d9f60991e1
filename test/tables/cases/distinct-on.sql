-- DISTINCT ON takes the wrong row, or several, because a column only seems to have one value.
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE a AS SELECT g % 3 AS k, (ARRAY['x', 'X'])[1 + g % 2] AS word, (ARRAY['x', 'x '])[1 + g % 2]::varchar AS padded, 9007199254740992 + g % 2 AS big FROM generate_series(1, 600) g;
CREATE TABLE b AS TABLE a;
ANALYZE a, b;
-- @cache a
-- @cache b
-- Each arm has one value, but not the same.
-- @check declined
SELECT DISTINCT ON (k) k, arm FROM (SELECT k, 1 AS arm FROM a UNION ALL SELECT k, 2 FROM b) u ORDER BY k, arm DESC;
-- @check scan
SELECT DISTINCT ON (k) k, big FROM (SELECT k, big FROM a WHERE big = 9007199254740992 UNION ALL SELECT k, big FROM b WHERE big = 9007199254740993) u ORDER BY k, big DESC;
-- These equalities are coarser than the column's own.
-- @check scan
SELECT count(padded) FROM (SELECT DISTINCT ON (k) k, padded FROM a WHERE padded = 'x'::char(3) ORDER BY k) s;
-- @check scan
SELECT DISTINCT ON (k) k, big FROM a WHERE big = 9007199254740992::float8 ORDER BY k, big DESC;
-- @check scan
SELECT count(word) FROM (SELECT DISTINCT ON (k) k, word FROM a WHERE word = 'x' COLLATE caseless) s;

-- A primary key that is still being built, partition by partition, does not hold yet.
CREATE TABLE halves (id int NOT NULL, half int NOT NULL, x int) PARTITION BY LIST (half);
CREATE TABLE half_0 PARTITION OF halves FOR VALUES IN (0);
CREATE TABLE half_1 PARTITION OF halves FOR VALUES IN (1);
INSERT INTO halves SELECT i % 2, i / 2 % 2, i % 7 FROM generate_series(1, 200) i;
ALTER TABLE ONLY halves ADD PRIMARY KEY (id, half);
-- @check postgres
SELECT DISTINCT ON (id, half) id, half, x FROM halves ORDER BY id, half, x DESC;
