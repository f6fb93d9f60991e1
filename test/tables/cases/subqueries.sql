-- An aggregate inside another query takes the wrong level's columns, or its unused outputs shift the rest.
CREATE TABLE marks AS SELECT g AS id, g % 8 AS class, nullif(g * 11 % 101, 7) AS score FROM generate_series(1, 6000) g;
-- @cache marks
-- @check
SELECT count(*) FROM marks WHERE score > (SELECT avg(score) FROM marks);
-- @check
SELECT top FROM (SELECT class, count(*), min(id), max(id) AS top FROM marks GROUP BY class) s ORDER BY 1;
-- @check
SELECT count(*) FROM (SELECT FROM marks GROUP BY class, score) s;
-- @check
SELECT n, count(*) FROM (SELECT score, count(*) AS n FROM marks GROUP BY score) s GROUP BY n ORDER BY n;
-- @check
WITH totals AS MATERIALIZED (SELECT class, sum(score) AS total FROM marks GROUP BY class) SELECT a.class, count(*) FROM totals a, totals b WHERE a.total >= b.total GROUP BY 1 ORDER BY 1;
-- @check
SELECT class, sum(score) FROM marks GROUP BY class HAVING sum(score) > (SELECT sum(score) / 8 FROM marks) ORDER BY class;
-- @check declined
SELECT class, (SELECT max(m.score) + g FROM generate_series(1, 1) g) FROM marks m GROUP BY class ORDER BY class;
-- @check
SELECT class, sum(score), rank() OVER (ORDER BY sum(score)), sum(count(*)) OVER () FROM marks GROUP BY class ORDER BY class;
-- @check
SELECT class, generate_series(1, min(id)) FROM marks WHERE class IN (1, 2) GROUP BY class ORDER BY 1, 2;
-- @check
SELECT min(score) FROM marks UNION ALL SELECT max(id) FROM marks WHERE class = 3 UNION ALL SELECT count(*) FROM marks WHERE score IS NULL ORDER BY 1;
-- @check scan
SELECT id FROM marks WHERE score = 1 INTERSECT SELECT id FROM marks WHERE class = 2 ORDER BY 1;
-- @check scan
SELECT count(*), sum(id) FROM (SELECT id FROM marks WHERE score > 90 ORDER BY id LIMIT 10 OFFSET 3) s;
-- @check scan
SELECT g FROM generate_series(1, 10) g WHERE g NOT IN (SELECT score FROM marks WHERE id < 500) ORDER BY g;
-- @check scan
SELECT class, sum(k) FROM (SELECT class, 5 AS k FROM marks UNION ALL SELECT 9, id FROM marks WHERE score = 3) s GROUP BY class ORDER BY class;
-- must raise SQLSTATE 21000
-- @check
SELECT (SELECT count(*) FROM marks GROUP BY class);
CREATE TABLE totals (class int, total bigint);
-- @check
INSERT INTO totals SELECT class, sum(score) FROM marks GROUP BY class;
-- @check
SELECT sum(total), count(*) FROM totals;
-- @check scan
INSERT INTO marks SELECT id + 6000, class, score FROM marks WHERE score < 50;
-- @check
SELECT count(*), sum(id) FROM marks;
-- A plan with parameters can be explained.
EXPLAIN (VERBOSE) SELECT count(*) FROM marks WHERE id > (SELECT 5) GROUP BY class + (SELECT 1);
EXPLAIN (VERBOSE, ANALYZE) SELECT (SELECT sum(id * k) FROM marks WHERE class = k), ARRAY(SELECT id FROM marks WHERE score = k) FROM generate_series(1, 2) k;
