-- A function's cached plan keeps old variables or an old snapshot, or a caught error leaves state behind.
CREATE TABLE meters AS SELECT g AS id, g % 4 AS street, g % 60 AS units FROM generate_series(1, 6000) g;
CREATE FUNCTION used(wanted int) RETURNS bigint LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN (SELECT sum(units) FROM meters WHERE street = wanted); END $$;
CREATE FUNCTION used_in_sql(wanted int) RETURNS bigint LANGUAGE sql STABLE AS $$ SELECT sum(units) FROM meters WHERE street = wanted $$;
CREATE FUNCTION shared(among int) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT sum(units / among) FROM meters); EXCEPTION WHEN division_by_zero THEN RETURN -1; END $$;
CREATE FUNCTION nested() RETURNS SETOF bigint LANGUAGE plpgsql AS $$ DECLARE r record; BEGIN FOR r IN SELECT id FROM meters WHERE units = 7 AND id < 1500 LOOP RETURN NEXT (SELECT count(*) FROM meters WHERE id < r.id); END LOOP; END $$;
CREATE FUNCTION bump() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN UPDATE meters SET units = units + 1 WHERE id % 1000 = 0; RETURN (SELECT sum(units) FROM meters); END $$;
CREATE FUNCTION dynamic(key text) RETURNS TABLE (k int, n bigint) LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY EXECUTE format('SELECT %I, count(*) FROM meters WHERE units < $1 GROUP BY 1 ORDER BY 1', key) USING 3; END $$;
CREATE PROCEDURE settle() LANGUAGE plpgsql AS $$ DECLARE r record; BEGIN FOR r IN SELECT street, max(id) AS last FROM meters GROUP BY street LOOP DELETE FROM meters WHERE id = r.last; COMMIT; END LOOP; END $$;
-- @cache meters
-- More than five calls, after which the plan may become generic.
-- @check
SELECT k, used(k % 5), used_in_sql(k % 5) FROM generate_series(0, 11) k;
-- @check fallback
SELECT k, shared(k % 3) FROM generate_series(0, 11) k;
-- @check
SELECT * FROM nested();
-- @check
SELECT * FROM dynamic('street') UNION ALL SELECT * FROM dynamic('units');
-- The volatile function sees its updates, and the stable one does not.
-- @check
SELECT bump(), used(0) FROM generate_series(1, 3);
-- @check
CALL settle();
-- @check
SELECT street, count(*), max(id), used(street) FROM meters GROUP BY street ORDER BY street;
-- @check
SELECT id, used(street) FROM meters WHERE id < 5 ORDER BY id;
