/*
 * A grouping node may give values that are not among its keys, from any row of the group. The
 * planner drops a key that the WHERE or a primary key settles, and such a value can be a key again.
 * Those of DISTINCT ON or a semi-join cannot, since they would split the groups.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/sysattr.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "src/planner/subtree.h"

/* Others are coarser, such as that of char(n) for a varchar, or one that ignores case. */
static bool is_own_equality(const OpExpr *condition, const Expr *expr) {
    Oid family = lookup_type_cache(exprType((Node *)expr), TYPECACHE_BTREE_OPFAMILY)->btree_opf;

    return get_op_opfamily_strategy(condition->opno, family) == BTEqualStrategyNumber &&
           op_volatile(condition->opno) == PROVOLATILE_IMMUTABLE &&
           (!OidIsValid(condition->inputcollid) ||
            get_collation_isdeterministic(condition->inputcollid));
}

/* What settles an expression over the table: one without columns, or one of `keys`. Or NULL. */
static Expr *settled_by(const Branch *branch, List *keys, Expr *expr) {
    ListCell *cell, *key;

    foreach (cell, branch->conditions) {
        const OpExpr *condition = lfirst(cell);

        if (!IsA(condition, OpExpr) || list_length(condition->args) != 2)
            continue;
        Expr *left = unrelabeled(linitial(condition->args));
        Expr *right = unrelabeled(lsecond(condition->args));
        Expr *other = equal(left, unrelabeled(expr))    ? right
                      : equal(right, unrelabeled(expr)) ? left
                                                        : NULL;
        if (!other || !is_own_equality(condition, expr))
            continue;
        if (is_column_free(other))
            return other;
        foreach (key, keys)
            if (equal(other,
                      unrelabeled((Expr *)substitute(lfirst(key), OUTER_VAR, branch->columns))))
                return lfirst(key);
    }
    return NULL;
}

bool is_settled(const Subtree *input, List *keys, const Expr *expr) {
    Expr *first = NULL;
    ListCell *cell;

    foreach (cell, input->branches) {
        const Branch *branch = lfirst(cell);
        Expr *own = (Expr *)substitute(expr, OUTER_VAR, branch->columns);
        Expr *source = IsA(own, Const) ? own : settled_by(branch, keys, own);

        if (!source || (first && !equal(source, first)))
            return false;
        first = source;
    }
    return true;
}

static bool settles_column(const Branch *branch, List *keys, AttrNumber attribute) {
    ListCell *cell;

    foreach (cell, (List *)substitute(keys, OUTER_VAR, branch->columns))
        if (IsA(lfirst(cell), Var) && ((Var *)lfirst(cell))->varattno == attribute)
            return true;
    return false;
}

bool groups_by_primary_key(const PlannedStmt *statement, const Subtree *input, List *keys) {
    const Index *named = find_named_tables(statement);
    Index table_index = ((Branch *)linitial(input->branches))->table_index;
    bool has_several = list_length(input->branches) > 1;
    const RangeTblEntry *table =
        rt_fetch(has_several ? named[table_index] : table_index, statement->rtable);
    Oid constraint;
    const Bitmapset *primary_key = get_primary_key_attnos(table->relid, false, &constraint);
    ListCell *cell;

    /* A parent's does not hold for its children by INHERITS. */
    if (!primary_key || !get_index_isvalid(get_constraint_index(constraint)) ||
        (has_several && table->relkind != RELKIND_PARTITIONED_TABLE))
        return false;
    foreach (cell, input->branches) {
        const Branch *branch = lfirst(cell);

        if (named[branch->table_index] != named[table_index])
            return false;
        for (int member = -1; (member = bms_next_member(primary_key, member)) >= 0;) {
            const char *name = get_attname(
                table->relid, (AttrNumber)(member + FirstLowInvalidHeapAttributeNumber), false);
            if (!settles_column(branch, keys, get_attnum(branch->relation, name)))
                return false;
        }
    }
    return true;
}
