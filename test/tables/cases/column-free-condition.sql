-- A condition that mentions no column of the table (a one-time filter) is lost.
CREATE TABLE invoices AS SELECT g AS id, g % 4 AS branch, g % 250 AS due FROM generate_series(1, 10000) g;
VACUUM ANALYZE invoices;
-- @cache invoices
SET casevars.door = 'shut';
-- @check
SELECT branch, sum(due) FROM invoices WHERE current_setting('casevars.door') = 'open' GROUP BY branch ORDER BY branch;
-- @check
SELECT count(*), sum(due) FROM invoices WHERE due > 9 AND current_setting('casevars.door') = 'open';
-- @check
SELECT count(*), sum(due) FROM invoices WHERE EXISTS (SELECT FROM invoices i WHERE i.due < 0);
-- @check
SELECT count(*) FROM invoices HAVING current_setting('casevars.door') = 'open';
-- @check declined
SELECT count(*), sum(due) FROM invoices WHERE false;
SET casevars.door = 'open';
-- @check
SELECT branch, sum(due) FROM invoices WHERE current_setting('casevars.door') = 'open' GROUP BY branch ORDER BY branch;
