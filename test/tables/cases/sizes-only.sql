-- Where a query needs only the sizes of a column's values, it takes the stored size, or lacks the values for some use after all.
CREATE TABLE docs (id int, kind int, body text, packed text, name varchar(9000), padded char(900), bytes bytea, items int[]);
ALTER TABLE docs ALTER body SET STORAGE EXTERNAL;
INSERT INTO docs SELECT g, g % 5, CASE WHEN g % 20 = 0 THEN repeat('érable ' || g, 500) WHEN g % 3 = 0 THEN '' END, CASE WHEN g % 7 = 0 THEN repeat('ab', g * 3) END, nullif('né' || g % 11, 'né3'), CASE WHEN g % 2 = 0 THEN 'é' END, CASE WHEN g % 4 = 0 THEN substr(sha256('x'), g % 30) END, CASE WHEN g % 6 = 0 THEN ARRAY[g] END FROM generate_series(1, 2000) g;
VACUUM ANALYZE docs;
CREATE FUNCTION toast_reads() RETURNS bigint RETURN (SELECT pg_stat_get_xact_blocks_fetched(reltoastrelid) FROM pg_class WHERE relname = 'docs');
BEGIN;
SELECT set_config('casevars.reads', toast_reads()::text, true);
-- @check
SELECT kind, count(body), sum(octet_length(body)), max(octet_length(packed)) FROM docs GROUP BY kind ORDER BY kind;
-- @check declined
SELECT toast_reads() - current_setting('casevars.reads')::bigint;
COMMIT;
-- @cache docs
UPDATE docs SET body = packed WHERE id < 400 AND id % 25 = 1;
-- @check
SELECT kind, count(body), sum(octet_length(body)), max(octet_length(packed)) FROM docs GROUP BY kind ORDER BY kind;
-- @check
SELECT name IS NULL, count(items), sum(octet_length(name)), sum(octet_length(padded)), avg(octet_length(bytes)) FROM docs WHERE body IS NOT NULL OR items IS NULL GROUP BY 1 ORDER BY 1;
-- @check
SELECT count(*), count(packed), min(octet_length(packed)) FROM docs WHERE octet_length(packed) BETWEEN 100 AND 9000 AND octet_length(body) = 0;
-- @check scan
SELECT id, left(body, 9) FROM docs WHERE body IS NOT NULL ORDER BY octet_length(body) DESC, id LIMIT 3;
-- These need the values as well.
-- @check
SELECT count(name), count(DISTINCT name), count(body) FILTER (WHERE body LIKE '%40%'), sum(octet_length(body)) FROM docs;
-- @check
SELECT max(octet_length(body)::text), min((packed IS NULL)::text), sum(gcd(octet_length(name), 6)), count(nullif(octet_length(bytes), 4)) FROM docs;
-- @check
SELECT sum(octet_length(padded::text)), sum(octet_length(lower(name))), sum(length(body)), count(coalesce(packed, 'none')) FROM docs;
