#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"

#include "src/plan/offload_plan.h"

void offload_plan_init(void) {
    static RecordType types[] = {RECORD_TYPE(OrderKey, sort_operator),
                                 RECORD_TYPE(Offload, is_grouped), RECORD_TYPE(Branch, table_index),
                                 RECORD_TYPE(OffloadPlan, is_grouped)};

    for (size_t index = 0; index < lengthof(types); index++)
        record_register(&types[index]);
}

const OffloadPlan *offload_plan_of(const Plan *plan) {
    List *private = IsA(plan, CustomScan) ? ((const CustomScan *)plan)->custom_private : NIL;
    const ExtensibleNode *record = list_length(private) == 1 ? linitial(private) : NULL;

    return record && IsA(record, ExtensibleNode) &&
                   strcmp(record->extnodename, RECORD_NAME(OffloadPlan)) == 0
               ? (const OffloadPlan *)record
               : NULL;
}

List *targets_of(List *exprs) {
    List *targets = NIL;
    ListCell *cell;

    foreach (cell, exprs)
        targets = lappend(targets, makeTargetEntry(lfirst(cell),
                                                   (AttrNumber)(foreach_current_index(cell) + 1),
                                                   NULL, false));
    return targets;
}

typedef struct Substitution {
    int varno;
    List *replacements;
} Substitution;

static Node *replace_vars(Node *node, void *context) {
    const Substitution *substitution = context;
    const Var *var = (Var *)node;

    if (node && IsA(node, Var) && var->varno == substitution->varno)
        return list_nth(substitution->replacements, var->varattno - 1);
    return expression_tree_mutator(node, replace_vars, context);
}

Node *substitute(const void *expr, int varno, List *replacements) {
    return replace_vars((Node *)expr, &(Substitution){varno, replacements});
}

Index *find_named_tables(const PlannedStmt *statement) {
    Index *named = palloc(sizeof *named * (list_length(statement->rtable) + 1));
    ListCell *cell;

    for (int index = 0; index <= list_length(statement->rtable); index++)
        named[index] = index;
    /* Parents come before their children. */
    foreach (cell, statement->appendRelations) {
        const AppendRelInfo *link = lfirst(cell);
        if (OidIsValid(link->parent_reloid))
            named[link->child_relid] = named[link->parent_relid];
    }
    return named;
}
