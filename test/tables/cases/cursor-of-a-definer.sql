-- The right to call a function is checked at the first FETCH, as the caller, and not as the cursor is opened.
CREATE TABLE t AS SELECT g AS id, g % 3 AS k, g::numeric AS n FROM generate_series(1, 600) g;
CREATE FUNCTION private(bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN $1 + 1; END $$;
REVOKE EXECUTE ON FUNCTION private FROM PUBLIC;
CREATE FUNCTION opened(c refcursor, query text) RETURNS refcursor LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN OPEN c NO SCROLL FOR EXECUTE query; RETURN c; END $$;
ANALYZE t;
-- @cache t
BEGIN;
SET LOCAL ROLE pg_monitor;
SELECT opened('groups', 'SELECT k, private(count(*)) FROM t GROUP BY k ORDER BY k');
SELECT opened('found', 'SELECT private(id) FROM t WHERE id % 200 = 0 ORDER BY 1');
SELECT opened('overflowing', 'SELECT private(count(*)), sum(n * 1e17) FROM t');
-- @check
FETCH ALL groups;
-- The caller may not call the function, so these are left to the plan that the definer started.
-- @check postgres
FETCH ALL found;
-- @check postgres
FETCH ALL overflowing;
ROLLBACK;
