-- Table, column, view or function privileges are not checked on the fast path, or not checked again after REVOKE.
DO $$ BEGIN CREATE ROLE clerk; EXCEPTION WHEN duplicate_object THEN NULL; END $$;
CREATE TABLE payroll AS SELECT g AS id, g % 4 AS team, 1000 + g % 77 AS wage FROM generate_series(1, 6000) g;
CREATE VIEW team_cost AS SELECT team, sum(wage) AS cost FROM payroll GROUP BY team;
VACUUM ANALYZE payroll;
-- @cache payroll
SET ROLE clerk;
-- must raise SQLSTATE 42501
-- @check declined
SELECT count(*) FROM payroll;
-- must raise SQLSTATE 42501
-- @check declined
SELECT * FROM team_cost ORDER BY team;
RESET ROLE;
GRANT SELECT (id, team) ON payroll TO clerk;
GRANT SELECT ON team_cost TO clerk;
SET ROLE clerk;
PREPARE heads AS SELECT team, count(*) FROM payroll GROUP BY team ORDER BY team;
-- @check
EXECUTE heads;
-- @check
SELECT * FROM team_cost ORDER BY team;
-- must raise SQLSTATE 42501
-- @check declined
SELECT sum(wage) FROM payroll;
-- must raise SQLSTATE 42501
-- @check declined
SELECT count(*) FROM payroll WHERE wage > 1050;
RESET ROLE;
REVOKE EXECUTE ON FUNCTION pg_catalog.max(int) FROM PUBLIC;
SET ROLE clerk;
-- must raise SQLSTATE 42501
-- @check declined
SELECT team, max(id) FROM payroll GROUP BY team ORDER BY team;
RESET ROLE;
GRANT EXECUTE ON FUNCTION pg_catalog.max(int) TO PUBLIC;
REVOKE SELECT (id, team) ON payroll FROM clerk;
SET ROLE clerk;
-- must raise SQLSTATE 42501
-- @check declined
EXECUTE heads;
RESET ROLE;
