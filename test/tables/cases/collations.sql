-- Text is compared or grouped by its bytes although its collation says otherwise (needs ICU and a UTF8 database).
CREATE COLLATION any_case (provider = icu, locale = 'en-u-ks-level2', deterministic = false);
CREATE COLLATION bookish (provider = icu, locale = 'en');
CREATE TABLE trees (id int, folded text COLLATE any_case, sorted text COLLATE bookish);
INSERT INTO trees SELECT g, s, s FROM generate_series(1, 6000) g, LATERAL (SELECT (ARRAY['oak', 'OAK', 'Oak', 'ash', 'Yew', U&'\00E9rable'])[1 + g % 6]) v(s);
VACUUM ANALYZE trees;
-- @cache trees
-- @check
SELECT count(*) FROM trees WHERE folded = 'oAk';
-- @check
SELECT count(*) FROM trees WHERE folded IN ('ASH', 'yew');
-- @check declined
SELECT count(*), min(id) FROM trees GROUP BY folded ORDER BY 2;
-- @check
SELECT count(*), min(id) FROM trees GROUP BY folded COLLATE "C" ORDER BY 2;
-- @check
SELECT min(sorted), max(sorted), min(sorted COLLATE "C"), max(sorted COLLATE "C") FROM trees;
-- @check
SELECT count(*) FROM trees WHERE sorted < 'f';
-- @check
SELECT count(*) FROM trees WHERE sorted LIKE '_rable';
