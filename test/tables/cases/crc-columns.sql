-- A CRC function over a column miscounts, or a scan skips a row that belongs in the result.
CREATE TABLE captures AS SELECT g AS id, CASE WHEN g % 50 > 0 THEN coalesce((SELECT string_agg(p || CASE WHEN (g + i) % 9 = 0 THEN gpu_crc(p) ELSE '\x55' END, '') FROM generate_series(1, CASE WHEN g % 99 = 0 THEN 9000 ELSE g % 12 END) i, substr(int4send(g * 7919 + i), 2) p), '') END AS data FROM generate_series(1, 600) g;
INSERT INTO captures VALUES (901, '\x0102030405');
CREATE TABLE wanted AS SELECT g * 7 AS id FROM generate_series(1, 50) g;
-- @cache captures
-- @check
SELECT id, max(gpu_crc_count(data)), max(gpu_crc_count(data, valid => false)) FROM captures WHERE id < 900 GROUP BY id ORDER BY id;
-- @check
SELECT id, max(gpu_crc_count(data, stride => 1)), max(gpu_crc_count(data, 5, 'CRC-16/MODBUS', 3, false)), max(gpu_crc_count(data, 9, 'CRC-64/XZ', 2, false)), max(gpu_crc_count(data, stride => 1, prefix => '\x00', skip => 1)) FROM captures GROUP BY id ORDER BY id;
-- @check
SELECT count(gpu_crc_count(data, NULL)), count(data), sum(length(data)), sum(gpu_crc_count(data, crc => 'none')) FILTER (WHERE id % 2 = 3) FROM captures;
-- @check scan
SELECT id, f.* FROM captures, gpu_crc_filter(data) f WHERE id < 90 ORDER BY 1, 2;
-- @check scan
SELECT id, gpu_crc_filter(data, stride => 4) FROM captures ORDER BY 1, 2 LIMIT 40;
-- @check declined
SELECT id, f.* FROM captures LEFT JOIN gpu_crc_filter(data, stride => 4) f ON true WHERE id < 30 ORDER BY 1, 2;
-- @check declined
SELECT id, gpu_crc_filter(data, stride => 4), generate_series(1, 1) FROM captures WHERE id < 30 ORDER BY 1, 2;
-- @check declined
SELECT id, gpu_crc_filter(data, stride => 4, valid => id % 2 = 0) FROM captures WHERE id < 30 ORDER BY 1, 2;
-- @check declined
SELECT id, gpu_crc_filter(data) FROM captures JOIN wanted USING (id) ORDER BY 1, 2;
-- @check declined
SELECT gpu_crc_filter(data, crc => 'none') FROM captures JOIN wanted ON captures.id = -wanted.id;
-- @check declined
SELECT gpu_crc_filter(data, crc => 'none') FROM captures WHERE id + length(id::text) < 0;
-- must raise SQLSTATE 22023
-- @check fallback
SELECT sum(gpu_crc_count(data)) FROM captures;
-- must raise SQLSTATE 22023
-- @check fallback
SELECT count(*) FROM captures, gpu_crc_filter(data);
-- must raise SQLSTATE 22023
-- @check declined
SELECT sum(gpu_crc_count(data, crc => 'none')) FROM captures;
