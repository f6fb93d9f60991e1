-- Blank-padded strings, varchar, domains and enums are handled as if they were their storage type.
CREATE DOMAIN shelf_no AS int CHECK (VALUE >= 0);
CREATE TYPE ripeness AS ENUM ('green', 'soft');
ALTER TYPE ripeness ADD VALUE 'firm' BEFORE 'soft';
CREATE TABLE fruit (id int, fixed char(7), loose bpchar, vc varchar(7), shelf shelf_no, state ripeness);
INSERT INTO fruit SELECT g, s, s, s, g % 4, (enum_range(NULL::ripeness))[1 + g % 3] FROM generate_series(1, 9000) g, LATERAL (SELECT (ARRAY['fig', 'fig  ', '', 'plum', NULL])[1 + g % 5]) v(s);
VACUUM ANALYZE fruit;
-- @cache fruit
-- @check
SELECT count(*) FILTER (WHERE fixed = 'fig'), count(*) FILTER (WHERE vc = 'fig'), count(*) FILTER (WHERE fixed LIKE 'fig') FROM fruit;
-- @check
SELECT count(*) FROM fruit WHERE fixed = 'fig ';
-- @check declined
SELECT count(*) FROM fruit GROUP BY loose ORDER BY 1;
-- @check
SELECT octet_length(vc), count(*) FROM fruit GROUP BY vc ORDER BY 1;
-- @check
SELECT shelf, sum(shelf), min(state), max(state) FROM fruit WHERE state < 'soft' AND shelf > 0 GROUP BY shelf ORDER BY shelf;
-- must raise SQLSTATE 23514
-- @check declined
SELECT sum((id - 2)::shelf_no) FROM fruit;
