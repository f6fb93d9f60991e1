#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "src/cache/choice_type.h"
#include "src/compat.h"

/* What no longer exists becomes a choice of nothing, so that a partial restore goes through. */
SQL_FUNCTION(gpuagg_choice_in) {
    List *names;

    if (!SplitIdentifierString(pstrdup(PG_GETARG_CSTRING(0)), '.', &names) ||
        list_length(names) == 1 || list_length(names) > 3)
        ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("invalid input syntax for type gpuagg_choice: \"%s\"", PG_GETARG_CSTRING(0)),
                errhint("Write schema.table or schema.table.column."));

    Oid schema = names ? LookupExplicitNamespace(linitial(names), true) : InvalidOid;
    Oid relation = OidIsValid(schema) ? get_relname_relid(lsecond(names), schema) : InvalidOid;
    if (list_length(names) < 3)
        return choice_datum(relation, ALL_ATTRIBUTES);
    AttrNumber attribute = get_attnum(relation, lthird(names));
    return attribute > 0 ? choice_datum(relation, attribute) : choice_datum(InvalidOid, 0);
}

SQL_FUNCTION(gpuagg_choice_out) {
    Choice choice = datum_choice(PG_GETARG_DATUM(0));
    const char *table = get_rel_name(choice.relation);

    if (!table)
        PG_RETURN_CSTRING(pstrdup(""));
    table =
        quote_qualified_identifier(get_namespace_name(get_rel_namespace(choice.relation)), table);
    if (choice.attribute == ALL_ATTRIBUTES)
        PG_RETURN_CSTRING(table);
    const char *column = get_attname(choice.relation, (AttrNumber)choice.attribute, true);
    PG_RETURN_CSTRING(column ? psprintf("%s.%s", table, quote_identifier(column)) : pstrdup(""));
}

/* The binary form is the text, since the numbers mean nothing on another server. */
SQL_FUNCTION(gpuagg_choice_recv) {
    Datum names = DirectFunctionCall1(cstring_recv, PG_GETARG_DATUM(0));
    return DirectFunctionCall1(gpuagg_choice_in, names);
}

SQL_FUNCTION(gpuagg_choice_send) {
    return DirectFunctionCall1(cstring_send, gpuagg_choice_out(fcinfo));
}

SQL_FUNCTION(gpuagg_choice_eq) {
    return int8eq(fcinfo);
}

/* The same as in version 0.1, whose hash indexes and partitions must stay valid. */
SQL_FUNCTION(gpuagg_choice_hash) {
    return hashint8(fcinfo);
}
