-- Texts that share a long start, end within a word or hold high or zero bytes are ordered wrongly.
CREATE TABLE texts AS SELECT g AS id, g % 4 AS kind, t AS c, t::varchar COLLATE "C.utf8" AS libc, t COLLATE "en-x-icu" AS icu, convert_to(t, 'UTF8') || CASE WHEN g % 3 = 0 THEN '\x00'::bytea ELSE '' END AS bytes, lpad(to_hex(g::int8 * 7919 % 30011), 32, '0')::uuid AS key FROM generate_series(1, 40000) g, LATERAL (SELECT CASE WHEN g % 11 > 0 THEN (ARRAY['', '1234567', '12345671234567', repeat('shared/', 30), 'é', 'Z'])[g % 6 + 1] || CASE WHEN g % 5 > 0 THEN left(md5(g::text), g % 23) ELSE '' END END) s (t);
-- @cache texts
-- @check
SELECT count(*) FILTER (WHERE c < '1234567'), count(*) FILTER (WHERE c <= '1234567'), count(*) FILTER (WHERE c > '12345671234567'), count(*) FILTER (WHERE c >= ''), count(*) FILTER (WHERE c > repeat('shared/', 30) || '8'), count(c < NULL::text), count(*) FILTER (WHERE c < repeat('z', 3000)) FROM texts;
-- @check
SELECT count(*) FILTER (WHERE libc BETWEEN 'Z' AND 'é5'), count(*) FILTER (WHERE icu BETWEEN 'é5' AND 'Z'), count(*) FILTER (WHERE icu COLLATE "C" < 'a'), count(*) FILTER (WHERE bytes > '\x00'), count(*) FILTER (WHERE bytes <= '1234567'), count(*) FILTER (WHERE key >= '00000000-0000-0000-0000-000000001000') FROM texts;
-- @check
SELECT kind, min(c), max(c), min(libc), max(libc), min(icu), max(icu) FROM texts GROUP BY 1 ORDER BY 1;
-- @check
SELECT id % 6, min(c) FILTER (WHERE id % 5 > 0 AND id % 23 > 2), max(c), count(c), gpu_max_by(c, kind) FROM texts GROUP BY 1 ORDER BY 1;
-- @check
SELECT min(c) FILTER (WHERE id < 0), max(c), count(DISTINCT id / 2) FROM texts;
-- @check scan
SELECT c, id FROM texts ORDER BY c, id DESC LIMIT 10;
-- @check scan
SELECT c, id FROM texts ORDER BY c DESC, id LIMIT 10;
-- @check scan
SELECT c, id FROM texts ORDER BY c DESC NULLS LAST, id LIMIT 10 OFFSET 90;
-- @check scan
SELECT c, id FROM texts WHERE c LIKE 'shared%' ORDER BY c DESC, id LIMIT 10;
-- @check scan
SELECT c, id FROM texts WHERE c LIKE '1234567%' ORDER BY c, id DESC LIMIT 2000;
-- @check scan
SELECT c, id FROM texts ORDER BY kind, c DESC NULLS LAST, id LIMIT 25;
-- @check scan
SELECT libc, id FROM texts ORDER BY libc DESC NULLS LAST, id LIMIT 10;
-- @check scan
SELECT icu, id FROM texts ORDER BY icu, id DESC LIMIT 10;
-- @check scan
SELECT icu, id FROM texts ORDER BY kind DESC, icu DESC NULLS LAST, id LIMIT 10;
-- @check scan
SELECT bytes, id FROM texts ORDER BY bytes, id DESC LIMIT 1500;
-- @check scan
SELECT key, id FROM texts ORDER BY key DESC, id LIMIT 10;
-- @check scan
SELECT count(*) FROM (SELECT FROM texts ORDER BY c FETCH FIRST 3 ROWS WITH TIES) s;
-- @check
SELECT c, count(*) FROM texts GROUP BY 1 ORDER BY 2, 1 DESC LIMIT 10;
-- @check
SELECT icu, count(*) FROM texts GROUP BY 1 HAVING sum(kind) > 1 ORDER BY 2, 1 LIMIT 10;
-- @check
SELECT id, max(c) FROM texts GROUP BY 1 ORDER BY 2, 1 LIMIT 10;
