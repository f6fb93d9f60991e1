/* Which columns a scan must have for a query's expressions. */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "src/translator/translator.h"

const char *find_columns(List *exprs, Relation relation, ScanColumn *columns, int *count) {
    Bitmapset *seen = NULL;
    ListCell *cell;

    columns[LOCATION_COLUMN] = 0;
    *count = 1;
    foreach (cell,
             pull_var_clause((Node *)exprs, PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS)) {
        const Var *var = lfirst(cell);
        if (!IsA(var, Var) || var->varattno <= 0)
            return "the query uses a system column, a whole row or a placeholder";
        if (bms_is_member(var->varattno, seen))
            continue;
        seen = bms_add_member(seen, var->varattno);

        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), var->varattno - 1);
        if (type_encoding(attribute->atttypid) == ENCODING_NONE)
            return psprintf("column \"%s\" has type %s, which is not supported",
                            NameStr(attribute->attname), format_type_be(attribute->atttypid));
        if (*count + 2 > MAX_SCAN_COLUMNS)
            return "the query uses too many columns";
        columns[(*count)++] = var->varattno;
        if (scale_varies(attribute))
            columns[(*count)++] = (ScanColumn)-var->varattno;
    }
    return NULL;
}
