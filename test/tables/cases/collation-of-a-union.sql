-- Each arm's best rows are picked by the arm's own collation, not the query's, so the wrong rows come back.
CREATE TABLE u_old (name text);
CREATE TABLE u_new (name text COLLATE "en-x-icu");
INSERT INTO u_old SELECT 'Zed ' || i % 1000 FROM generate_series(1, 20000) i;
INSERT INTO u_old VALUES ('adam'), ('alice'), ('anna');
INSERT INTO u_new VALUES ('mike'), ('nora'), ('olga');
VACUUM ANALYZE u_old, u_new;
-- @cache u_old
-- @check scan
SELECT name FROM u_old UNION ALL SELECT name FROM u_new ORDER BY name LIMIT 3;
