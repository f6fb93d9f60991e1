-- An error is raised for a row that a condition, a branch or a deletion should have kept from the operation.
CREATE TABLE shares AS SELECT g AS id, g % 5 AS parts, CASE WHEN g % 5 = 0 THEN 2147483647 ELSE g END AS cake, CASE WHEN g % 5 = 0 THEN 'none' ELSE (g % 9)::text END AS digits FROM generate_series(1, 6000) g;
-- @cache shares
-- @check
SELECT sum(cake / parts), sum(cake + 1) FROM shares WHERE parts <> 0;
-- @check
SELECT sum(CASE WHEN parts = 0 THEN 0 ELSE cake / parts END), sum(CASE parts WHEN 0 THEN NULL ELSE cake * 2 END) FROM shares;
-- @check
SELECT sum(cake / parts) FILTER (WHERE parts > 0) FROM shares;
-- @check
SELECT count(*) FROM shares WHERE parts = 0 OR cake / parts > 100;
-- @check
SELECT count(*) FROM shares WHERE parts > 0 AND cake / parts > 100;
-- @check
SELECT sum(coalesce(id, cake / parts)) FROM shares;
-- @check
SELECT count(CASE WHEN parts > 0 THEN id END / parts) FROM shares;
-- @check
SELECT parts, 100 / sum(parts) FROM shares GROUP BY parts HAVING sum(parts) > 0 ORDER BY parts;
-- @check
SELECT sum(digits::int) FROM shares WHERE parts > 0;
-- @check fallback
SELECT id FROM shares WHERE cake / parts > 0 LIMIT 3;
SET casevars.zero = '0';
-- @check
SELECT sum(CASE WHEN id < 0 THEN 1 / current_setting('casevars.zero')::int ELSE 1 END) FROM shares;
-- @check
SELECT sum(CASE WHEN id < 0 THEN (SELECT id FROM shares) ELSE 1 END) FROM shares;
-- must raise SQLSTATE 22012
-- @check fallback
SELECT id FROM shares WHERE cake / parts > 0;
-- must raise SQLSTATE 22012
-- @check fallback
SELECT count(cake / parts) FROM shares;
-- must raise SQLSTATE 22003
-- @check fallback
SELECT count(*) FROM shares WHERE cake + 1 IS NULL;
DELETE FROM shares WHERE parts = 0 AND id < 3000;
-- @check
SELECT sum(cake / parts) FROM shares WHERE id < 3000;
DELETE FROM shares WHERE parts = 0;
VACUUM shares;
-- @check
SELECT sum(cake / parts), max(cake + 1) FROM shares;
-- @check
SELECT count(*) FROM shares WHERE digits::int > 4;
