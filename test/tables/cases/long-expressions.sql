-- An expression that PostgreSQL evaluates at once takes exponential time, or overflows the stack.
CREATE TABLE t AS SELECT g AS id, g % 10 AS k, g % 5 * 2 AS even, 'v' || g % 13 AS s FROM generate_series(1, 6000) g;
CREATE TABLE days AS SELECT date '2020-01-01' + g AS d FROM generate_series(1, 900) g;
-- @cache t
CREATE FUNCTION answer(query text) RETURNS bigint LANGUAGE plpgsql AS $$ DECLARE result bigint; BEGIN EXECUTE query INTO result; RETURN result; END $$;
-- Deep enough to run out of time, but not of memory.
SET statement_timeout = '2s';
-- @check
SELECT answer('SELECT sum(' || repeat('nullif(', 19) || 'id' || repeat(', 7)', 19) || ') FROM t');
-- @check
SELECT answer('SELECT count(*) FROM t WHERE ' || repeat('(', 19) || '(k > 3)' || repeat(' IS DISTINCT FROM (id > 9))', 19));
-- @check
SELECT answer('SELECT sum(' || repeat('CASE ', 11) || 'k' || repeat(' WHEN 1 THEN 2 WHEN 2 THEN 3 ELSE id END', 11) || ') FROM t');
RESET statement_timeout;
-- @check declined
SELECT answer('SELECT sum(id' || repeat(' + id', 3000) || ') FROM t WHERE id < 100');
SET TimeZone = 'America/New_York';
-- @check declined
SELECT count(*) FROM days WHERE d = ANY (ARRAY(SELECT timestamptz '2020-01-01' + g * interval '1 hour' FROM generate_series(1, 20000) g));
