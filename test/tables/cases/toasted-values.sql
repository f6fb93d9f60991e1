-- Rows with compressed or out-of-line values are lost, counted twice or read as raw bytes.
CREATE TABLE scrolls (id int, rack int, packed text, outside bytea);
ALTER TABLE scrolls ALTER COLUMN outside SET STORAGE EXTERNAL;
INSERT INTO scrolls SELECT g, g % 3, repeat('la', CASE WHEN g % 1000 = 0 THEN 200000 WHEN g % 100 = 0 THEN 3000 ELSE g % 70 END) || CASE WHEN g % 4 = 0 THEN 'fin' ELSE '' END, decode(repeat('00ff', CASE WHEN g % 250 = 0 THEN 5000 ELSE g % 5 END), 'hex') FROM generate_series(1, 5000) g;
VACUUM ANALYZE scrolls;
-- @cache scrolls
-- @check
SELECT rack, count(*), sum(id) FROM scrolls WHERE packed LIKE '%fin' GROUP BY rack ORDER BY rack;
-- @check
SELECT count(*) FROM scrolls WHERE packed = repeat('la', 3000) || 'fin';
-- @check declined
SELECT sum(octet_length(packed)), sum(octet_length(outside)) FROM scrolls;
-- @check declined
SELECT octet_length(outside), count(*) FROM scrolls GROUP BY outside ORDER BY 1;
-- @check declined
SELECT count(*) FROM scrolls WHERE outside > '\x00ff00'::bytea;
