-- INSERT rejects a plan that has no null constant in the place of a dropped or generated column.
CREATE TABLE t AS SELECT g AS id, g % 3 AS k FROM generate_series(1, 600) g;
CREATE TABLE dropped (k int, gone int, n bigint);
ALTER TABLE dropped DROP gone;
CREATE TABLE generated (k int, n bigint, twice bigint GENERATED ALWAYS AS (2 * n) STORED);
ANALYZE t;
-- @cache t
-- @check scan
INSERT INTO dropped SELECT k, id FROM t WHERE id < 5 RETURNING *;
-- @check scan
INSERT INTO generated SELECT k, id FROM t WHERE id < 5 RETURNING *;
-- @check
INSERT INTO dropped SELECT k, count(*) FROM t GROUP BY k;
-- @check
INSERT INTO generated SELECT k, count(*) FROM t GROUP BY k;
-- @check declined
SELECT k, n, NULL FROM dropped UNION ALL TABLE generated ORDER BY 1, 2, 3;
