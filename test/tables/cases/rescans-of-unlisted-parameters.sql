-- A scan keeps its rows although a parameter has changed, because only a node above it lists that parameter.
CREATE TABLE t AS SELECT g AS id, g * 7919 % 10007 AS x, decode(md5(g::text), 'hex') AS frame FROM generate_series(1, 6000) g;
CREATE TABLE o AS SELECT g * 1000 AS y FROM generate_series(1, 4) g;
-- @cache t
-- @check scan
SELECT y, (SELECT id FROM t WHERE y > 0 ORDER BY abs(x - y), id LIMIT 1) FROM o ORDER BY y;
-- @check scan
SELECT y, id FROM o, LATERAL (SELECT id FROM t WHERE y > 0 AND x > 5 ORDER BY abs(x - (SELECT y + 1)), id LIMIT 2) s ORDER BY y, id;
-- @check scan
SELECT y, (SELECT count(*) FROM (SELECT gpu_crc_filter(frame, y / 500, stride => 1) FROM t) s) FROM o ORDER BY y;
