\echo Use "ALTER EXTENSION gpuagg UPDATE" to load this file. \quit

-- All is changed in place, since users' objects may depend on it.

-- A built-in function must not be declared again with other types.
CREATE OR REPLACE FUNCTION gpuagg_choice_eq(gpuagg_choice, gpuagg_choice) RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE OR REPLACE FUNCTION gpuagg_choice_hash(gpuagg_choice) RETURNS int
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

ALTER OPERATOR = (gpuagg_choice, gpuagg_choice)
    SET (RESTRICT = pg_catalog.eqsel, JOIN = pg_catalog.eqjoinsel);
-- ALTER OPERATOR cannot set COMMUTATOR or HASHES before PostgreSQL 17.
UPDATE pg_catalog.pg_operator SET oprcom = oid, oprcanhash = true
WHERE oid OPERATOR(pg_catalog.=)
      '=(gpuagg_choice, gpuagg_choice)'::pg_catalog.regoperator::pg_catalog.oid;
COMMENT ON OPERATOR = (gpuagg_choice, gpuagg_choice) IS 'equal';
