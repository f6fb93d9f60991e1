/* gpu_min_by and gpu_max_by as plain aggregates, for when they are not offloaded. */
#include "postgres.h"

#include "access/htup_details.h"

#include "catalog/pg_aggregate.h"
#include "utils/datum.h"
#include "utils/syscache.h"

#include "src/functions/by_key.h"
#include "src/functions/calls.h"
#include "src/functions/elements.h"

enum { VALUE, KEY, PAIR };

/* A value and its key, which is not NULL. */
typedef struct Best {
    Oid types[PAIR];
    NullableDatum pair[PAIR];
} Best;

typedef struct Orders {
    Elements storage[PAIR];
    SortSupportData support[PAIR];
} Orders;

static Orders *orders_for(FunctionCallInfo fcinfo, const Oid *types, bool greatest) {
    if (fcinfo->flinfo->fn_extra)
        return fcinfo->flinfo->fn_extra;

    MemoryContext outer = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
    Orders *orders = palloc0(sizeof *orders);
    for (int side = 0; side < PAIR; side++) {
        orders->storage[side] = elements_describe(types[side]);
        prepare_type_order(&orders->support[side], types[side], PG_GET_COLLATION(),
                           greatest && side == KEY);
    }
    MemoryContextSwitchTo(outer);
    return fcinfo->flinfo->fn_extra = orders;
}

static int compare_side(Orders *orders, const Best *a, const Best *b, int side) {
    return ApplySortComparator(a->pair[side].value, a->pair[side].isnull, b->pair[side].value,
                               b->pair[side].isnull, &orders->support[side]);
}

static Datum keep_better(FunctionCallInfo fcinfo, const Best *candidate, bool greatest) {
    Best *best = PG_ARGISNULL(0) ? NULL : (Best *)PG_GETARG_POINTER(0);
    MemoryContext context;

    if (!AggCheckCallContext(fcinfo, &context))
        elog(ERROR, "an aggregate's function was called outside an aggregate");
    fcinfo->isnull = !best && !candidate;
    if (!candidate)
        PG_RETURN_POINTER(best);

    Orders *orders = orders_for(fcinfo, candidate->types, greatest);
    int by_key = best ? compare_side(orders, candidate, best, KEY) : -1;
    if (by_key > 0 || (by_key == 0 && compare_side(orders, candidate, best, VALUE) >= 0))
        PG_RETURN_POINTER(best);

    MemoryContext outer = MemoryContextSwitchTo(context);
    Best *replaced = best, kept = *candidate;
    for (int side = 0; side < PAIR; side++) {
        const Elements *storage = &orders->storage[side];
        if (!kept.pair[side].isnull)
            kept.pair[side].value =
                datumCopy(kept.pair[side].value, storage->by_value, storage->length);
        if (replaced && !replaced->pair[side].isnull && !storage->by_value)
            pfree(DatumGetPointer(replaced->pair[side].value));
    }
    best = replaced ? replaced : palloc(sizeof *best);
    *best = kept;
    MemoryContextSwitchTo(outer);
    PG_RETURN_POINTER(best);
}

static Datum step(FunctionCallInfo fcinfo, bool greatest) {
    const Orders *known = fcinfo->flinfo->fn_extra;
    Best candidate = {.pair = {fcinfo->args[1], fcinfo->args[2]}};

    for (int side = 0; side < PAIR; side++)
        candidate.types[side] =
            known ? known->storage[side].type : get_fn_expr_argtype(fcinfo->flinfo, 1 + side);
    return keep_better(fcinfo, PG_ARGISNULL(2) ? NULL : &candidate, greatest);
}

static Datum combine(FunctionCallInfo fcinfo, bool greatest) {
    return keep_better(fcinfo, PG_ARGISNULL(1) ? NULL : (Best *)PG_GETARG_POINTER(1), greatest);
}

SQL_FUNCTION(gpuagg_min_by_step) {
    return step(fcinfo, false);
}

SQL_FUNCTION(gpuagg_max_by_step) {
    return step(fcinfo, true);
}

SQL_FUNCTION(gpuagg_min_by_combine) {
    return combine(fcinfo, false);
}

SQL_FUNCTION(gpuagg_max_by_combine) {
    return combine(fcinfo, true);
}

SQL_FUNCTION(gpuagg_by_key_final) {
    const Best *best = PG_ARGISNULL(0) ? NULL : (Best *)PG_GETARG_POINTER(0);

    fcinfo->isnull = !best || best->pair[VALUE].isnull;
    return best ? best->pair[VALUE].value : (Datum)0;
}

SQL_FUNCTION(gpuagg_by_key_serialize) {
    const Best *best = (Best *)PG_GETARG_POINTER(0);
    Elements storage[] = {elements_describe(best->types[VALUE]),
                          elements_describe(best->types[KEY])};
    Size size = VARHDRSZ + sizeof best->types;

    for (int side = 0; side < PAIR; side++)
        size += datumEstimateSpace(best->pair[side].value, best->pair[side].isnull,
                                   storage[side].by_value, storage[side].length);
    bytea *bytes = palloc(size);
    char *next = mempcpy(VARDATA(bytes), best->types, sizeof best->types);
    for (int side = 0; side < PAIR; side++)
        datumSerialize(best->pair[side].value, best->pair[side].isnull, storage[side].by_value,
                       storage[side].length, &next);
    SET_VARSIZE(bytes, size);
    PG_RETURN_BYTEA_P(bytes);
}

SQL_FUNCTION(gpuagg_by_key_deserialize) {
    char *next = VARDATA_ANY(PG_GETARG_BYTEA_PP(0));
    Best *best = palloc(sizeof *best);

    memcpy(best->types, next, sizeof best->types);
    next += sizeof best->types;
    for (int side = 0; side < PAIR; side++)
        best->pair[side].value = datumRestore(&next, &best->pair[side].isnull);
    PG_RETURN_POINTER(best);
}

ByKey aggregate_by_key(Oid aggregate) {
    HeapTuple row = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));
    Oid step_oid = ((Form_pg_aggregate)GETSTRUCT(row))->aggtransfn;
    Oid final_oid = ((Form_pg_aggregate)GETSTRUCT(row))->aggfinalfn;

    ReleaseSysCache(row);
    PGFunction step_code =
        own_function(final_oid) == gpuagg_by_key_final ? own_function(step_oid) : NULL;
    return step_code == gpuagg_min_by_step   ? BY_LEAST_KEY
           : step_code == gpuagg_max_by_step ? BY_GREATEST_KEY
                                             : BY_NO_KEY;
}
