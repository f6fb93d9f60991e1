-- A slice of a text is confused with another, or a group near the bound of a HAVING is lost.
CREATE TABLE u AS SELECT g AS id, CASE WHEN g % 11 <> 0 THEN 'ht//' || (ARRAY['é', 'ab', '', 'abab', 'x€y'])[1 + g % 5] || g % 7 || repeat('/', g % 3) || g END AS u, g % 3000 AS k, (g % 97) / 4.0::float8 AS f FROM generate_series(1, 60000) g;
VACUUM ANALYZE u;
-- @cache u
-- @check
SELECT split_part(u,'/',3), count(*) FROM u WHERE id%3<>0 GROUP BY 1 ORDER BY 1;
-- @check
SELECT split_part(u,'ab',2) = '', upper(left(u,6)), count(*) FROM u GROUP BY 1,2 ORDER BY 1,2;
-- @check
SELECT substring(u,5,2)||substring(u,5,2), split_part(u,'/',9), count(*) FROM u WHERE u <> 'ht//ab1/1' GROUP BY 1,2 ORDER BY 1;
-- @check
SELECT count(*) FROM u WHERE substr(u,5,1)::text ~ 'é' OR left(u,5)=substr(u,2,5);
-- @check
SELECT k, avg(f) FROM u GROUP BY k HAVING avg(f)>12.125 ORDER BY 2,1 LIMIT 5;
-- @check
SELECT k, avg(id) FROM u GROUP BY k HAVING avg(id)<=30000 AND count(*)>1 ORDER BY 2 DESC,1 LIMIT 5;
-- @check
SELECT k, avg((id%89)::numeric(5,2)) FROM u GROUP BY k HAVING avg((id%89)::numeric(5,2))>=44.5 ORDER BY 1;
