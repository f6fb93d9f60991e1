/*
 * The translator has PostgreSQL evaluate things for all guarded rows, though PostgreSQL's own plan
 * might never get to the row that fails. So an error only makes it give up: that plan then runs,
 * and raises the error or not.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "nodes/nodeFuncs.h"
#include "utils/resowner.h"

#include "src/compat.h"
#include "src/translator/translator.h"

/* A cancel, a timeout, a deadlock, or a conflict with another transaction or with recovery. */
static bool comes_from_outside(int code) {
    return ERRCODE_TO_CATEGORY(code) == ERRCODE_OPERATOR_INTERVENTION ||
           ERRCODE_TO_CATEGORY(code) == ERRCODE_TRANSACTION_ROLLBACK ||
           code == ERRCODE_LOCK_NOT_AVAILABLE;
}

/* Returns the work's error, or NULL. */
static ErrorData *run_in_subtransaction(void (*work)(void *), void *argument, bool may_commit) {
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData *volatile error = NULL;

    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(memory);
    PG_TRY();
    { work(argument); }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();
    if (may_commit && !error)
        ReleaseCurrentSubTransaction();
    else
        RollbackAndReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;
    return error;
}

/* Its subquery would open buffers and start workers that outlive the subtransaction. */
static bool starts_init_plan(Node *node, void *context) {
    const Param *param = (Param *)node;

    if (node && IsA(node, Param))
        return param->paramkind == PARAM_EXEC &&
               ((ExprContext *)context)->ecxt_param_exec_vals[param->paramid].execPlan;
    return node && expression_tree_walker(node, starts_init_plan, context);
}

bool can_trap(ExprContext *context, Expr *expr) {
    return (PARALLEL_MODE_ALLOWS_SUBTRANSACTIONS ||
            (!IsParallelWorker() && !ParallelContextActive())) &&
           !starts_init_plan((Node *)expr, context);
}

static bool postgres_gets_there(const Translator *translator, Expr *expr) {
    bool is_at_first_row = expr && is_column_free(expr) && !translator->stage.statements &&
                           is_always(translator->guard, true);

    return translator->reach == READS_ALL_ROWS ||
           (translator->reach == MAY_READ_ONE_ROW && is_at_first_row);
}

static _Noreturn void give_up(Translator *translator, const char *reason) {
    translator->must_fall_back = true;
    decline(translator, "%s", reason);
}

bool succeeds_in_trap(void (*work)(void *), void *argument) {
    /* A commit starts a new command, which CREATE TABLE AS cannot do in parallel mode. */
    bool may_commit = !IsInParallelMode();
    int parallel_levels = 0;

    for (; !PARALLEL_MODE_ALLOWS_SUBTRANSACTIONS && IsInParallelMode(); parallel_levels++)
        ExitParallelMode();
    ErrorData *error = run_in_subtransaction(work, argument, may_commit);
    while (parallel_levels-- > 0)
        EnterParallelMode();

    if (error && comes_from_outside(error->sqlerrcode))
        ReThrowError(error);
    return !error;
}

void trap_errors(Translator *translator, Expr *expr, void (*work)(void *), void *argument) {
    bool is_harmless =
        expr &&
        (IsA(expr, Param) ? !starts_init_plan((Node *)expr, translator->context) : !may_fail(expr));

    if (!is_harmless && can_trap(translator->context, expr)) {
        if (!succeeds_in_trap(work, argument))
            give_up(translator, "an expression raises an error");
        return;
    }
    if (!is_harmless && !postgres_gets_there(translator, expr))
        give_up(translator, "an expression may raise an error that no row gets to");
    work(argument);
}
