\echo Use "CREATE EXTENSION gpuagg" to load this file. \quit

-- Records in a bytea

CREATE FUNCTION gpu_crc_filter(
    data bytea, record_size int DEFAULT 4, crc text DEFAULT 'CRC-8/SMBUS', stride int DEFAULT 0,
    valid boolean DEFAULT true, byte_order text DEFAULT 'auto', prefix bytea DEFAULT '',
    skip int DEFAULT 0)
RETURNS TABLE (byte_offset bigint, record bytea)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10 ROWS 1000;
COMMENT ON FUNCTION gpu_crc_filter(bytea, int, text, int, boolean, text, bytea, int) IS
    'records whose CRC is valid, in input order';

CREATE FUNCTION gpu_crc_compact(
    data bytea, record_size int DEFAULT 4, crc text DEFAULT 'CRC-8/SMBUS', stride int DEFAULT 0,
    valid boolean DEFAULT true, byte_order text DEFAULT 'auto', prefix bytea DEFAULT '',
    skip int DEFAULT 0)
RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION gpu_crc_compact(bytea, int, text, int, boolean, text, bytea, int) IS
    'records whose CRC is valid, concatenated';

CREATE FUNCTION gpu_crc_count(
    data bytea, record_size int DEFAULT 4, crc text DEFAULT 'CRC-8/SMBUS', stride int DEFAULT 0,
    valid boolean DEFAULT true, byte_order text DEFAULT 'auto', prefix bytea DEFAULT '',
    skip int DEFAULT 0)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION gpu_crc_count(bytea, int, text, int, boolean, text, bytea, int) IS
    'number of records whose CRC is valid';

CREATE FUNCTION gpu_crc(data bytea, crc text DEFAULT 'CRC-8/SMBUS', byte_order text DEFAULT 'auto')
RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION gpu_crc(bytea, text, text) IS
    'CRC of the data, as a record stores it';

CREATE FUNCTION gpuagg_crc_algorithms(
    OUT name text, OUT width int, OUT poly text, OUT init text, OUT refin boolean,
    OUT refout boolean, OUT xorout text, OUT check_value bytea, OUT aliases text[])
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE ROWS 70;
COMMENT ON FUNCTION gpuagg_crc_algorithms() IS 'rows of the view gpuagg_crc_algorithms';

CREATE VIEW gpuagg_crc_algorithms AS SELECT * FROM gpuagg_crc_algorithms();
COMMENT ON VIEW gpuagg_crc_algorithms IS 'the CRCs known by name';
GRANT SELECT ON gpuagg_crc_algorithms TO PUBLIC;

-- Arrays

CREATE FUNCTION gpu_argmin(arr anyarray)
RETURNS int
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION gpu_argmin(anyarray) IS
    'subscript of the least element';

CREATE FUNCTION gpu_argmax(arr anyarray, skip_nan boolean DEFAULT false)
RETURNS int
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION gpu_argmax(anyarray, boolean) IS
    'subscript of the greatest element';

CREATE FUNCTION gpu_smallest(arr anyarray, k int DEFAULT 1)
RETURNS TABLE (idx int, value anyelement)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10 ROWS 10;
COMMENT ON FUNCTION gpu_smallest(anyarray, int) IS
    'the k least elements, least first';

CREATE FUNCTION gpu_largest(arr anyarray, k int DEFAULT 1)
RETURNS TABLE (idx int, value anyelement)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10 ROWS 10;
COMMENT ON FUNCTION gpu_largest(anyarray, int) IS
    'the k greatest elements, greatest first';

-- Stable, because the operator may depend on TimeZone.
CREATE FUNCTION gpu_filter(arr anyarray, op text, operand "any")
RETURNS TABLE (idx int, value anyelement)
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE COST 10 ROWS 100;
COMMENT ON FUNCTION gpu_filter(anyarray, text, "any") IS
    'elements for which "element op operand" is true, in order';

CREATE FUNCTION gpu_count(arr anyarray, op text, operand "any")
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION gpu_count(anyarray, text, "any") IS
    'number of elements for which "element op operand" is true';

CREATE FUNCTION gpu_enumerate(mask boolean[], first numeric DEFAULT 0)
RETURNS TABLE (idx int, number numeric)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10 ROWS 100;
COMMENT ON FUNCTION gpu_enumerate(boolean[], numeric) IS
    'consecutive numbers for the true elements';

CREATE FUNCTION gpu_group_by(labels anyarray)
RETURNS TABLE (label anyelement, group_offset int, count int, elements int[])
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10 ROWS 100;
COMMENT ON FUNCTION gpu_group_by(anyarray) IS
    'subscripts grouped by label';

CREATE FUNCTION gpu_group_by(labels anyarray, vals anycompatiblearray)
RETURNS TABLE (label anyelement, group_offset int, count int, elements anycompatiblearray)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10 ROWS 100;
COMMENT ON FUNCTION gpu_group_by(anyarray, anycompatiblearray) IS
    'values grouped by label';

-- A sum's type depends on the element's, so each number type has its own declaration. The
-- polymorphic one takes all other types.
DO $$
DECLARE
    array_type text;
    element_type text;
    sum_type text;
    definition CONSTANT text :=
        $def$ AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 10 $def$;
BEGIN
    FOR array_type, element_type, sum_type IN VALUES
        ('smallint[]', 'smallint', 'numeric'),
        ('int[]', 'int', 'numeric'),
        ('bigint[]', 'bigint', 'numeric'),
        ('numeric[]', 'numeric', 'numeric'),
        ('real[]', 'real', 'float8'),
        ('float8[]', 'float8', 'float8'),
        ('anycompatiblearray', 'anycompatible', 'numeric')
    LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION gpu_sum(arr %1$s) RETURNS %3$s %4$s;
            COMMENT ON FUNCTION gpu_sum(%1$s) IS 'exact sum of the elements';

            CREATE FUNCTION gpu_group_agg(labels anyarray, vals %1$s)
            RETURNS TABLE (label anyelement, count bigint, count_values bigint, sum %3$s, avg %3$s,
                           min %2$s, max %2$s, argmin int, argmax int) %4$s ROWS 100;
            COMMENT ON FUNCTION gpu_group_agg(anyarray, %1$s) IS 'aggregates of the values by label';
        $sql$, array_type, element_type, sum_type, definition);
    END LOOP;
END
$$;

-- Aggregates

CREATE FUNCTION gpuagg_by_key_final(internal, anyelement, anycompatible) RETURNS anyelement
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION gpuagg_by_key_serialize(internal) RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION gpuagg_by_key_deserialize(bytea, internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpuagg_by_key_final IS 'aggregate final function';
COMMENT ON FUNCTION gpuagg_by_key_serialize IS 'aggregate serial function';
COMMENT ON FUNCTION gpuagg_by_key_deserialize IS 'aggregate deserial function';

CREATE FUNCTION gpuagg_min_by_step(internal, anyelement, anycompatible) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION gpuagg_min_by_combine(internal, internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
CREATE AGGREGATE gpu_min_by(value anyelement, key anycompatible) (
    SFUNC = gpuagg_min_by_step, STYPE = internal, COMBINEFUNC = gpuagg_min_by_combine,
    SERIALFUNC = gpuagg_by_key_serialize, DESERIALFUNC = gpuagg_by_key_deserialize,
    FINALFUNC = gpuagg_by_key_final, FINALFUNC_EXTRA, PARALLEL = SAFE);
COMMENT ON AGGREGATE gpu_min_by(anyelement, anycompatible) IS
    'the value at the least key; among tied keys, the least value';
COMMENT ON FUNCTION gpuagg_min_by_step IS 'aggregate transition function';
COMMENT ON FUNCTION gpuagg_min_by_combine IS 'aggregate combine function';

CREATE FUNCTION gpuagg_max_by_step(internal, anyelement, anycompatible) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION gpuagg_max_by_combine(internal, internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
CREATE AGGREGATE gpu_max_by(value anyelement, key anycompatible) (
    SFUNC = gpuagg_max_by_step, STYPE = internal, COMBINEFUNC = gpuagg_max_by_combine,
    SERIALFUNC = gpuagg_by_key_serialize, DESERIALFUNC = gpuagg_by_key_deserialize,
    FINALFUNC = gpuagg_by_key_final, FINALFUNC_EXTRA, PARALLEL = SAFE);
COMMENT ON AGGREGATE gpu_max_by(anyelement, anycompatible) IS
    'the value at the greatest key; among tied keys, the least value';
COMMENT ON FUNCTION gpuagg_max_by_step IS 'aggregate transition function';
COMMENT ON FUNCTION gpuagg_max_by_combine IS 'aggregate combine function';

-- Monitoring

CREATE FUNCTION gpuagg_engine(
    OUT pid int, OUT device text, OUT reason text, OUT host_memory_used bigint,
    OUT host_memory_budget bigint, OUT device_memory_used bigint, OUT device_memory_budget bigint,
    OUT resident_values bigint, OUT restarts bigint,
    OUT host_memory_peak bigint, OUT device_memory_peak bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION gpuagg_engine() IS 'the row of the view gpuagg_engine';

CREATE VIEW gpuagg_engine AS SELECT * FROM gpuagg_engine();
COMMENT ON VIEW gpuagg_engine IS 'the engine process, its GPU and its memory';

CREATE FUNCTION gpuagg_stats(
    OUT operation text, OUT engine text, OUT process text, OUT fallback_reason text,
    OUT calls bigint, OUT resident_calls bigint, OUT rows bigint, OUT total_ms float8)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED ROWS 20;
COMMENT ON FUNCTION gpuagg_stats() IS 'rows of the view gpuagg_stats';

CREATE VIEW gpuagg_stats AS SELECT * FROM gpuagg_stats();
COMMENT ON VIEW gpuagg_stats IS 'calls, rows and time per operation, engine and fallback reason';

CREATE FUNCTION gpuagg_stats_reset() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION gpuagg_stats_reset() IS 'set the counters of gpuagg_stats to zero';

-- These describe the work of all databases.
REVOKE ALL ON FUNCTION gpuagg_engine(), gpuagg_stats(), gpuagg_stats_reset() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION gpuagg_engine(), gpuagg_stats() TO pg_monitor;
GRANT SELECT ON gpuagg_engine, gpuagg_stats TO pg_monitor;

-- Tables

CREATE TYPE gpuagg_choice;
CREATE FUNCTION gpuagg_choice_in(cstring) RETURNS gpuagg_choice
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpuagg_choice_in(cstring) IS 'I/O';
CREATE FUNCTION gpuagg_choice_out(gpuagg_choice) RETURNS cstring
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpuagg_choice_out(gpuagg_choice) IS 'I/O';
CREATE FUNCTION gpuagg_choice_recv(internal) RETURNS gpuagg_choice
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpuagg_choice_recv(internal) IS 'I/O';
CREATE FUNCTION gpuagg_choice_send(gpuagg_choice) RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpuagg_choice_send(gpuagg_choice) IS 'I/O';
CREATE TYPE gpuagg_choice (
    INPUT = gpuagg_choice_in, OUTPUT = gpuagg_choice_out, RECEIVE = gpuagg_choice_recv,
    SEND = gpuagg_choice_send, LIKE = pg_catalog.int8);
COMMENT ON TYPE gpuagg_choice IS 'a table or one of its columns, stored by number and shown by name';

-- A subscriber finds the row to delete by the equality of its type's default operator class.
CREATE FUNCTION gpuagg_choice_eq(gpuagg_choice, gpuagg_choice) RETURNS boolean
AS 'int8eq' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpuagg_choice_eq(gpuagg_choice, gpuagg_choice) IS 'implementation of = operator';
CREATE FUNCTION gpuagg_choice_hash(gpuagg_choice) RETURNS int
AS 'hashint8' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpuagg_choice_hash(gpuagg_choice) IS 'hash';
CREATE OPERATOR = (LEFTARG = gpuagg_choice, RIGHTARG = gpuagg_choice, FUNCTION = gpuagg_choice_eq);
CREATE OPERATOR CLASS gpuagg_choice_ops DEFAULT FOR TYPE gpuagg_choice USING hash AS
    OPERATOR 1 =, FUNCTION 1 gpuagg_choice_hash(gpuagg_choice);

-- No key: replication would stop when a subscriber has made the same choice as its publisher.
CREATE TABLE gpuagg_cached_tables (choice gpuagg_choice NOT NULL) USING heap;
ALTER TABLE gpuagg_cached_tables REPLICA IDENTITY FULL;
COMMENT ON TABLE gpuagg_cached_tables IS 'what gpu_cache_table was asked to cache';
SELECT pg_catalog.pg_extension_config_dump('gpuagg_cached_tables', '');
-- Whoever runs pg_dump must be able to read it. It holds only names, which pg_class shows too.
GRANT SELECT ON gpuagg_cached_tables TO PUBLIC;

CREATE FUNCTION gpu_cache_table(rel regclass, columns text[] DEFAULT NULL) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION gpu_cache_table(regclass, text[]) IS
    'keep these columns of a table, or all that it can hold, in the cache';

CREATE FUNCTION gpu_uncache_table(rel regclass) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION gpu_uncache_table(regclass) IS 'remove a table from the cache';

CREATE FUNCTION gpuagg_cache(
    OUT relation regclass, OUT column_name text, OUT host_bytes bigint, OUT device_bytes bigint,
    OUT coverage float8, OUT load_progress float8, OUT dictionary_entries bigint,
    OUT automatic boolean)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED ROWS 50;
COMMENT ON FUNCTION gpuagg_cache() IS 'rows of the view gpuagg_cache';

CREATE VIEW gpuagg_cache AS SELECT * FROM gpuagg_cache();
COMMENT ON VIEW gpuagg_cache IS 'the cached columns of the tables that the reader owns or may monitor';
GRANT SELECT ON gpuagg_cache TO PUBLIC;
