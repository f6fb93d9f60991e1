-- min and max of bytea are missing, or take another order than that of unsigned bytes.
-- @since 18
CREATE TABLE blobs AS SELECT g % 4 AS k, CASE WHEN g % 4 > 0 THEN substr(sha256(int4send(g % 3000)), 1, 1 + g % 11) END AS many, (ARRAY['', '\x00', '\x7f', '\x80', '\xff00']::bytea[])[1 + g % 5] AS few FROM generate_series(1, 6000) g;
ANALYZE blobs;
-- @cache blobs
-- @check
SELECT min(many), max(many), min(few), max(few) FROM blobs;
-- @check
SELECT k, min(many), max(many), max(few) FILTER (WHERE few < '\x80') FROM blobs GROUP BY k ORDER BY k;
