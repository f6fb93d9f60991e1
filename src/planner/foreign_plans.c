/* No catalog tells, so it looks at the plan for reading the whole table. */
#include "postgres.h"

#include "access/xact.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/rls.h"

#include "src/planner/foreign_plans.h"
#include "src/planner/subtree.h"

typedef struct Findings {
    const PlannedStmt *statement;
    Oid relation;
    bool reads_itself, reads_another, has_foreign_node;
} Findings;

static void survey(const Plan *plan, Findings *findings) {
    ListCell *cell;

    if (!plan)
        return;
    if (IsA(plan, CustomScan) && !offload_plan_of(plan))
        findings->has_foreign_node = true;
    else if (is_core_scan(plan) &&
             rt_fetch(((const Scan *)plan)->scanrelid, findings->statement->rtable)->relid ==
                 findings->relation)
        findings->reads_itself = true;
    else if (is_core_scan(plan))
        findings->reads_another = true;
    foreach (cell, appended_plans(plan))
        survey(lfirst(cell), findings);
    survey(*input_of(plan), findings);
}

static bool has_foreign_plan(Relation relation) {
    char *text = psprintf(
        "TABLE %s", quote_qualified_identifier(get_namespace_name(RelationGetNamespace(relation)),
                                               RelationGetRelationName(relation)));
    List *queries =
        pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(text)), text, NULL, 0, NULL);
    Findings findings = {pg_plan_query(linitial(queries), text, 0, NULL),
                         RelationGetRelid(relation)};

    survey(findings.statement->planTree, &findings);
    if (findings.has_foreign_node)
        return true;
    if (findings.reads_itself || relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        return false;
    /* PostgreSQL scans even an empty table, unless a policy hides all its rows. */
    return findings.reads_another ||
           check_enable_rls(findings.relation, InvalidOid, true) != RLS_ENABLED;
}

/* The rollback gives up the locks that planning takes, on every partition and index. */
bool is_planned_by_another_extension(Relation relation) {
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    volatile bool is_foreign = false;

    BeginInternalSubTransaction(NULL);
    PG_TRY();
    { is_foreign = has_foreign_plan(relation); }
    PG_FINALLY();
    {
        MemoryContextSwitchTo(context);
        RollbackAndReleaseCurrentSubTransaction();
        MemoryContextSwitchTo(context);
        CurrentResourceOwner = owner;
    }
    PG_END_TRY();
    return is_foreign;
}
