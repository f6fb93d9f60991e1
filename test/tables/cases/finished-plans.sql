-- What a finished plan leaves unsaid is lost: an index's predicate or order, or which values follow from the keys.
CREATE TABLE t AS SELECT g AS id, nullif(g % 9, 8) AS k, g % 4 AS v, 'Name ' || g % 6 AS name FROM generate_series(1, 6000) g;
CREATE INDEX ON t (k DESC NULLS LAST, v) WHERE v < 3;
CREATE INDEX ON t (lower(name));
VACUUM ANALYZE t;
-- @cache t
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET enable_hashagg = off;
-- @check
SELECT k, count(*) FROM t WHERE v < 3 GROUP BY k ORDER BY k DESC NULLS LAST;
-- @check
SELECT array_agg(k) FROM (SELECT k, sum(id) FROM t WHERE v < 3 GROUP BY k ORDER BY k NULLS FIRST) s;
-- @check
SELECT lower(name), count(*) FROM t GROUP BY 1 ORDER BY 1 DESC;
-- @check
SELECT a.k, a.n, b.n FROM (SELECT k, count(*) AS n FROM t WHERE v < 3 GROUP BY k) a FULL JOIN (SELECT v, count(*) AS n FROM t GROUP BY v) b ON a.k = b.v ORDER BY 1, 2;
RESET enable_seqscan;
RESET enable_bitmapscan;
-- @check declined
SELECT DISTINCT ON (k) k, id FROM t ORDER BY k, id DESC;
-- @check
SELECT * FROM (SELECT k, v, count(*) FROM t GROUP BY k, v ORDER BY k, v) s ORDER BY k FETCH FIRST 1 ROW WITH TIES;
RESET enable_hashagg;
-- @check declined
SELECT count(*) FROM generate_series(0, 20) g WHERE g IN (SELECT id % 10 FROM t);
-- @check
SELECT k FROM t UNION SELECT v + 7 FROM t ORDER BY 1;
-- @check declined
SELECT count(*) FROM (SELECT k FROM t WHERE id < 0 GROUP BY k UNION SELECT 1 FROM (SELECT count(*) FROM t WHERE id < 0) c) s;
CREATE TABLE parent (id int PRIMARY KEY, name text);
CREATE TABLE child () INHERITS (parent);
INSERT INTO child VALUES (1, 'one'), (1, 'uno');
-- @check declined
SELECT id, length(name), count(*) FROM parent GROUP BY id;
-- A limit that changes between loops, and one that the node may not evaluate again.
-- @check scan
SELECT n, ARRAY(SELECT id FROM t ORDER BY v, id DESC LIMIT n) FROM unnest(ARRAY[1, 4, 2, 0]) n;
CREATE SEQUENCE counts START 2;
-- @check declined
SELECT id FROM t ORDER BY v, id LIMIT nextval('counts');
-- @check declined
SELECT nextval('counts');
-- Gather Merge sorts by an expression that it does not give.
CREATE TABLE p (id int, x int) PARTITION BY HASH (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE p2 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO p SELECT g, g % 50 FROM generate_series(1, 5000) g;
ANALYZE p;
-- @cache p
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
-- @check scan
SELECT count(DISTINCT x / 2) FROM p WHERE id > 3;
