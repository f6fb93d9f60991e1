-- A partition or a branch of a UNION ALL drops rows by another table's column, or rows that win.
CREATE TABLE scores (id int, points int, name text) PARTITION BY RANGE (id);
CREATE TABLE low (name text, points int, id int);
ALTER TABLE scores ATTACH PARTITION low FOR VALUES FROM (0) TO (3000);
CREATE TABLE high PARTITION OF scores DEFAULT PARTITION BY HASH (id);
CREATE TABLE even PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE odd PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO scores SELECT g, nullif(g * 7919 % 500, 7), md5(g::text) FROM generate_series(1, 9000) g;
-- @cache scores
-- @check scan
SELECT * FROM scores ORDER BY points DESC NULLS LAST, name LIMIT 10 OFFSET 20;
-- @check scan
SELECT id FROM scores WHERE id % 3 = 0 ORDER BY name DESC LIMIT 7;
-- @check scan
SELECT count(*), sum(id) FROM (SELECT id FROM scores ORDER BY points FETCH FIRST 3 ROWS WITH TIES) s;
-- @check scan
SELECT * FROM (SELECT id, -points FROM low UNION ALL SELECT id, 0 FROM even UNION ALL SELECT points, id FROM scores) u (a, b) ORDER BY b, a LIMIT 30;
-- @check declined
SELECT * FROM (SELECT id, points FROM low UNION ALL SELECT points, id FROM odd) u (a, b) WHERE a + random() * 0 > 2900 ORDER BY b, a LIMIT 3;
