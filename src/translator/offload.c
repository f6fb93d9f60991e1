#include "postgres.h"

#include <math.h>

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "src/client/dispatch.h"
#include "src/client/transfer.h"
#include "src/settings.h"
#include "src/translator/offload.h"

/* Up to here, the limbs of a sum cannot overflow. */
#define MAX_ROWS PG_INT32_MAX
/* Fetching more than this part of a table by location is slower than scanning it. */
#define MAX_FETCHED_SHARE 4
#define MIN_FETCH_LIMIT 10000

enum { AT_NUMBERS, AT_CONDITIONS, AT_KEYS, AT_AGGREGATES, AT_HAVING, AT_SORT_EXPRS, AT_SORT_FLAGS };

static Node *saturated(double number) {
    return (Node *)makeInteger((int)Min(number, PG_INT32_MAX));
}

List *offload_to_list(const Offload *offload) {
    List *numbers =
        list_make5(makeInteger((int)offload->relation), makeInteger(offload->is_grouped),
                   saturated((double)offload->limit), saturated(offload->estimate.rows),
                   saturated(offload->estimate.groups));
    List *flags =
        list_make2(makeInteger(offload->may_stop_early), makeInteger(offload->may_drop_ties));
    List *list = list_make5(list_concat(numbers, flags), offload->conditions, offload->keys,
                            offload->aggregates, offload->having);
    List *sort_exprs = NIL, *sort_flags = NIL;
    ListCell *cell;

    foreach (cell, offload->sort_keys) {
        const SortKey *key = lfirst(cell);
        sort_exprs = lappend(sort_exprs, key->expr);
        sort_flags = lappend_int(sort_flags, key->is_descending | key->nulls_first << 1);
    }
    /* A copy, which the planner's last steps leave alone. */
    list = copyObject(lappend(lappend(list, sort_exprs), sort_flags));
    for (int at = AT_CONDITIONS; at <= AT_SORT_EXPRS; at++)
        fix_opfuncids(list_nth(list, at));
    return list;
}

Offload offload_from_list(List *list) {
    List *numbers = list_nth(list, AT_NUMBERS);
    Offload offload = {(Oid)intVal(list_nth(numbers, 0)),
                       list_nth(list, AT_CONDITIONS),
                       intVal(list_nth(numbers, 1)),
                       list_nth(list, AT_KEYS),
                       list_nth(list, AT_AGGREGATES),
                       list_nth(list, AT_HAVING),
                       .may_stop_early = intVal(list_nth(numbers, 5)),
                       .limit = intVal(list_nth(numbers, 2)),
                       .may_drop_ties = intVal(list_nth(numbers, 6)),
                       .estimate = {intVal(list_nth(numbers, 3)), intVal(list_nth(numbers, 4))}};
    ListCell *expr, *flags;

    forboth (expr, list_nth(list, AT_SORT_EXPRS), flags, list_nth(list, AT_SORT_FLAGS)) {
        SortKey *key = palloc(sizeof *key);
        *key = (SortKey){lfirst(expr), lfirst_int(flags) & 1, lfirst_int(flags) >> 1};
        offload.sort_keys = lappend(offload.sort_keys, key);
    }
    return offload;
}

List *offload_row_expressions(const Offload *offload) {
    List *exprs =
        list_concat(list_concat_copy(offload->conditions, offload->keys), offload->aggregates);
    ListCell *cell;

    foreach (cell, offload->sort_keys)
        if (!offload->is_grouped)
            exprs = lappend(exprs, ((SortKey *)lfirst(cell))->expr);
    return exprs;
}

static void find_locations(Translator *translator, const Offload *offload, OffloadResult *result) {
    Term *location = term_input(OP_LOAD_LOCATION, LOCATION_COLUMN, NULL, 0,
                                (int64)MaxBlockNumber << LOCATION_OFFSET_BITS | MaxOffsetNumber);
    List *order =
        offload->may_drop_ties ? add_tie_breaker(offload->sort_keys, location) : offload->sort_keys;

    Term *score = keep_best_rows(translator, order, offload->limit, constant(true));
    List *terms = is_constant(score) ? list_make1(location) : list_make2(location, score);
    if (settings.offload == OFFLOAD_AUTO)
        translator->stage.max_rows =
            Max(translator->stage.rows / MAX_FETCHED_SHARE, MIN_FETCH_LIMIT);
    Answer answer = stage_fetch(translator, translator->stage, terms, is_constant(score),
                                offload->estimate.rows);

    if (!is_constant(score)) {
        answer.count = keep_best_scored(answer.words, answer.count, offload->limit);
        sort_answer(answer, 1, 1);
    }
    result->rows = (GroupRows){answer.count, answer.words, 1};
}

static void translate_or_escape(Translator *translator, const Offload *offload,
                                OffloadResult *result) {
    ListCell *cell;

    if (translator->stage.rows > MAX_ROWS)
        decline(translator, "the table has over %d rows", MAX_ROWS);
    foreach (cell, offload->conditions) {
        uint64 rows = translator->stage.rows;
        /* PostgreSQL tests leading conditions without columns once, even of an empty table. */
        if (translator->scan && !translator->stage.statements && is_column_free(lfirst(cell)))
            translator->stage.rows = Max(rows, 1);
        Value condition = translate_expr(translator, lfirst(cell));
        translator->stage.rows = rows;
        keep_rows(translator, is_true(condition));
    }
    translator->tested_columns = bms_copy(translator->evaluated_columns);
    (offload->is_grouped ? run_grouped : find_locations)(translator, offload, result);
}

/* Returns false if the translator gave up. */
static bool translate_offload(Translator *translator, const Offload *offload,
                              OffloadResult *result) {
    translator->escape = palloc(sizeof *translator->escape);
    translator->guard = constant(true);
    translator->column_values = palloc0(sizeof(Value) * translator->column_count);
    if (setjmp(*translator->escape) != 0)
        return false;
    translate_or_escape(translator, offload, result);
    return true;
}

const char *offload_check(const Offload *offload, Relation relation, OffloadNeeds *needs) {
    static const ColumnFacts no_values[MAX_SCAN_COLUMNS];
    Node *exprs = (Node *)offload_row_expressions(offload);
    OffloadResult unused;

    if (!RelationIsPopulated(relation))
        return "the materialized view is not populated";
    if (contain_subplans(exprs))
        return "the query has a subquery that runs for each row";
    if (contain_volatile_functions(exprs))
        return "the query calls a volatile function";
    const char *reason =
        find_columns((List *)exprs, relation, needs->columns, &needs->column_count);
    if (reason)
        return reason;

    Translator translator = {relation, needs->columns, needs->column_count, no_values};
    bool is_taken = translate_offload(&translator, offload, &unused);
    needs->candidate_count = translator.candidate_count;
    needs->evaluated_columns = translator.evaluated_columns;
    needs->tested_columns = translator.tested_columns;
    needs->may_raise = translator.may_raise;
    return is_taken ? NULL : translator.reason;
}

typedef struct Execution {
    const Offload *offload;
    Relation relation;
    ExprContext *context;
    OffloadNeeds needs;
    Place place;
    OffloadResult *result;
    OffloadReport *report;
    uint64 rows;
} Execution;

/* Reading the heap for a GPU that is not there would mean reading it twice. */
static Status probe_place(Place place) {
    static int engine_with_device;
    Part answer;

    if (place == PLACE_HOST || connection.engine_pid == engine_with_device)
        return STATUS_DONE;
    Status status = transfer_message(REQUEST_STAGES, place, (Part){&answer, 0}, &answer);
    engine_with_device = status == STATUS_DONE ? connection.engine_pid : 0;
    return status;
}

/* A translator that gives up for the data's sake is done as well, with a reason. */
static Status execute(void *context) {
    Execution *execution = context;
    const OffloadNeeds *needs = &execution->needs;
    TableScan scan;
    Status status = probe_place(execution->place);

    if (status == STATUS_DONE)
        status = table_scan_open(execution->relation, execution->context->ecxt_estate->es_snapshot,
                                 needs->columns, needs->column_count,
                                 (ScanLimits){INFINITY, INFINITY}, &scan);
    if (status != STATUS_DONE)
        return status;
    if (scan.refusal) {
        *execution->report = (OffloadReport){.reason = scan.refusal};
        return STATUS_DONE;
    }

    Translator translator = {
        execution->relation, needs->columns,     needs->column_count,    scan.facts, &scan,
        execution->place,    execution->context, .stage.rows = scan.rows};
    bool is_complete = translate_offload(&translator, execution->offload, execution->result);
    *execution->report = (OffloadReport){.reason = is_complete ? NULL : translator.reason,
                                         .cached_blocks = scan.cached_blocks,
                                         .heap_blocks = scan.heap_blocks};
    execution->rows = scan.rows;
    if (is_complete)
        table_scan_count(execution->relation, &scan);
    table_scan_close(&scan);
    return translator.status;
}

static Status execute_at(Place place, Patience patience, void *context) {
    ((Execution *)context)->place = place;
    return connection_exchange(patience, execute, context);
}

bool offload_run(const Offload *offload, Relation relation, ExprContext *context,
                 OffloadResult *result, OffloadReport *report) {
    Execution execution = {offload, relation, context, .result = result, .report = report};
    Stopwatch stopwatch = stats_start(PG_UINT64_MAX);

    *report = (OffloadReport){0};
    find_columns(offload_row_expressions(offload), relation, execution.needs.columns,
                 &execution.needs.column_count);
    Outcome outcome = dispatch_to_engine(execute_at, &execution);
    if (outcome.site == SITE_BACKEND) {
        outcome.site = SITE_POSTGRES;
        report->reason = psprintf("%s: %s", fallback_names[outcome.fallback], connection.detail);
    } else if (report->reason) {
        outcome = (Outcome){SITE_POSTGRES, FALLBACK_VALUE};
    }
    outcome.resident = outcome.site != SITE_POSTGRES && report->heap_blocks == 0;
    report->outcome = outcome;
    stats_record(offload->is_grouped ? OPERATION_GpuAgg : OPERATION_GpuScan, outcome,
                 execution.rows, stopwatch);
    return outcome.site != SITE_POSTGRES;
}
