-- Rows hidden by a policy or a security-barrier view are counted, or show through an error.
DO $$ BEGIN CREATE ROLE reader; EXCEPTION WHEN duplicate_object THEN NULL; END $$;
CREATE TABLE charts AS SELECT g AS id, g % 3 AS clinic, CASE WHEN g % 3 = 0 THEN 0 ELSE 1 + g % 20 END AS dose FROM generate_series(1, 9000) g;
CREATE VIEW open_charts WITH (security_barrier) AS SELECT * FROM charts WHERE abs(clinic + 0) <> 0;
GRANT SELECT ON charts, open_charts TO reader;
VACUUM ANALYZE charts;
-- @cache charts
SET casevars.clinic = '1';
PREPARE tally AS SELECT clinic, count(*), sum(dose) FROM charts GROUP BY clinic ORDER BY clinic;
-- @check
EXECUTE tally;
ALTER TABLE charts ENABLE ROW LEVEL SECURITY;
SET ROLE reader;
-- @check declined
EXECUTE tally;
RESET ROLE;
CREATE POLICY own_clinic ON charts USING (clinic = current_setting('casevars.clinic')::int);
VACUUM ANALYZE charts;
-- @cache charts
-- @check
EXECUTE tally;
SET ROLE reader;
-- @check declined
EXECUTE tally;
SET casevars.clinic = '2';
-- @check declined
EXECUTE tally;
-- @check declined
SELECT count(*) FROM charts WHERE 100 / dose > 9;
-- @check declined
SELECT count(*) FROM open_charts WHERE 100 / dose > 9;
SET row_security = off;
-- must raise SQLSTATE 42501
-- @check declined
SELECT count(*) FROM charts;
RESET row_security;
RESET ROLE;
