#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "src/client/dispatch.h"
#include "src/client/transfer.h"
#include "src/translator/offload.h"

/* Up to here, the limbs of a sum cannot overflow. */
#define MAX_ROWS PG_INT32_MAX
/* The best rows come with others that a sample could not rule out, which the backend drops. */
#define MAX_SURVIVORS_DROPPED 200000
/* The backend sorts this many locations in plain memory. */
#define MAX_WINNERS_SORTED 131072

List *offload_sort_keys(const Offload *offload) {
    List *keys = NIL;
    ListCell *cell;

    foreach (cell, offload->order) {
        const OrderKey *wanted = lfirst(cell);
        SortKey *key = palloc(sizeof *key);

        *key = (SortKey){wanted->expr, wanted->collation, wanted->is_descending,
                         wanted->nulls_first, .only_breaks_ties = wanted->only_breaks_ties};
        keys = lappend(keys, key);
    }
    return keys;
}

uint32 offload_max_rows(const OffloadRun *run, double least) {
    return run->limits.result_rows < MAX_ROWS ? (uint32)Max(run->limits.result_rows, least) : 0;
}

/* All that it evaluates on the table's rows. */
static List *row_expressions(const Offload *offload) {
    List *exprs =
        list_concat(list_concat_copy(offload->conditions, offload->keys), offload->aggregates);
    ListCell *cell;

    foreach (cell, offload->order)
        if (!offload->is_grouped)
            exprs = lappend(exprs, ((OrderKey *)lfirst(cell))->expr);
    return exprs;
}

/* Returns false if too many rows tie. It has then narrowed the stage to exactly those that win. */
static bool spool_winners(Translator *translator, const OffloadRun *run, Term *score,
                          SpooledRows *rows) {
    translator->stage.max_rows = offload_max_rows(run, MAX_SURVIVORS_DROPPED);
    SpooledRows scored =
        stage_spool(translator, translator->stage, list_make2(row_location(), score), 0, 0);
    uint64 least = least_winning_score(&scored, run->limit);
    Answer winners = {0, palloc(sizeof(uint64) * Min(scored.count, MAX_WINNERS_SORTED + 1))};

    for (uint64 row = 0; row < scored.count && winners.count <= MAX_WINNERS_SORTED; row++) {
        const uint64 *words = spooled_row(&scored, row);
        CHECK_FOR_INTERRUPTS();
        if (words[1] >= least)
            winners.words[winners.count++] = words[0];
    }
    spool_empty(scored.spool);
    if (winners.count > MAX_WINNERS_SORTED) {
        keep_rows(translator, in_range(score, (int64)least, INT64_MAX));
        return false;
    }
    sort_answer(winners, 1, 1);
    *rows = spool_rows(translator, winners.words, winners.count, 1);
    return true;
}

static void find_locations(Translator *translator, const OffloadRun *run, OffloadResult *result) {
    const Offload *offload = run->offload;
    Term *location = row_location();
    Value place = plain_value(INT8OID, location);
    SortKey tie_breaker = {.value = &place, .only_breaks_ties = true};
    List *order = offload_sort_keys(offload);

    if (offload->may_drop_ties)
        order = lappend(order, &tie_breaker);
    Term *score = keep_best_rows(translator, order, run->limit, constant(true));
    if (is_constant(score))
        translator->stage.max_rows = offload_max_rows(run, 1);
    else if (spool_winners(translator, run, score, &result->rows))
        return;
    result->rows =
        stage_spool(translator, translator->stage, list_make1(location), 1, offload->estimate.rows);
}

static void translate_or_escape(Translator *translator, const OffloadRun *run,
                                OffloadResult *result) {
    ListCell *cell;

    if (translator->stage.rows > MAX_ROWS)
        decline(translator, "the table has over %d rows", MAX_ROWS);
    foreach (cell, run->offload->conditions) {
        uint64 rows = translator->stage.rows;
        /* PostgreSQL tests leading conditions without columns once, even of an empty table. */
        if (translator->scan && !translator->stage.statements && is_column_free(lfirst(cell)))
            translator->stage.rows = Max(rows, 1);
        Value condition = translate_expr(translator, lfirst(cell));
        translator->stage.rows = rows;
        keep_rows(translator, is_true(condition));
    }
    translator->tested_columns = bms_copy(translator->evaluated_columns);
    (run->offload->is_grouped ? run_grouped : find_locations)(translator, run, result);
}

/* Returns false if the translator gave up. */
static bool translate_offload(Translator *translator, const OffloadRun *run,
                              OffloadResult *result) {
    MemoryContext context = CurrentMemoryContext;

    translator->relation = run->relation;
    translator->columns = run->offload->columns;
    translator->column_count = run->offload->column_count;
    translator->escape = palloc(sizeof *translator->escape);
    translator->guard = constant(true);
    translator->column_values = palloc0(sizeof(Value) * translator->column_count);
    if (setjmp(*translator->escape) != 0) {
        MemoryContextSwitchTo(context);
        return false;
    }
    translate_or_escape(translator, run, result);
    return true;
}

const char *offload_check(Offload *offload, Relation relation, OffloadNeeds *needs) {
    static const ColumnFacts no_values[MAX_SCAN_COLUMNS];
    List *exprs = row_expressions(offload);
    OffloadRun run = {offload, relation, .limit = offload->is_limited};
    Translator translator = {.facts = no_values};

    if (contain_subplans((Node *)exprs))
        return "the query has a subquery that runs for each row";
    if (contain_volatile_functions((Node *)exprs))
        return "the query calls a volatile function";
    const char *reason = find_columns(exprs, relation, offload->columns, &offload->column_count);
    if (reason)
        return reason;
    if (!translate_offload(&translator, &run, &(OffloadResult){0}))
        return translator.reason;
    *needs = (OffloadNeeds){translator.candidate_count, translator.evaluated_columns,
                            translator.tested_columns, translator.mapped_columns,
                            translator.sliced_columns};
    return NULL;
}

typedef struct Attempt {
    const OffloadRun *run;
    OffloadResult *result;
    Place place;
} Attempt;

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
    const Attempt *attempt = context;
    const OffloadRun *run = attempt->run;
    OffloadResult *result = attempt->result;
    TableScan *scan = &result->scan;
    Status status = probe_place(attempt->place);

    *result = (OffloadResult){0};
    if (status == STATUS_DONE)
        status = table_scan_open(run->relation, run->context->ecxt_estate->es_snapshot,
                                 run->offload->columns, run->offload->column_count,
                                 run->limits.scan, scan);
    if (status != STATUS_DONE || (result->reason = scan->refusal))
        return status;

    Translator translator = {.facts = scan->facts,
                             .scan = scan,
                             .place = attempt->place,
                             .context = run->context,
                             .results = run->results,
                             .reach = run->reach,
                             .max_evaluated_values = Max(run->limits.evaluated_values, 1),
                             .stage.rows = scan->rows};
    if (!translate_offload(&translator, run, result))
        result->reason = translator.reason;
    table_scan_close(scan);
    return translator.status;
}

static Status execute_at(Place place, Patience patience, void *context) {
    ((Attempt *)context)->place = place;
    return connection_exchange(patience, execute, context);
}

bool offload_run(const OffloadRun *run, OffloadResult *result) {
    Stopwatch stopwatch = stats_start(PG_UINT64_MAX);
    MemoryContext work =
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg offload", ALLOCSET_DEFAULT_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(work);

    *result = (OffloadResult){0};
    Outcome outcome = dispatch_to_engine(execute_at, &(Attempt){run, result});
    if (outcome.site == SITE_BACKEND) {
        outcome.site = SITE_POSTGRES;
        result->reason = psprintf("%s: %s", fallback_names[outcome.fallback], connection.detail);
    } else if (result->reason) {
        outcome = (Outcome){SITE_POSTGRES,
                            result->scan.is_over_limit ? FALLBACK_UNCACHED : FALLBACK_VALUE};
    }
    outcome.resident = outcome.site != SITE_POSTGRES && result->scan.heap_blocks == 0;
    result->outcome = outcome;
    if (result->reason)
        result->reason = MemoryContextStrdup(run->results->context, result->reason);
    MemoryContextSwitchTo(outer);
    MemoryContextDelete(work);
    stats_record(run->offload->is_grouped ? OPERATION_GpuAgg : OPERATION_GpuScan, outcome,
                 result->scan.rows, stopwatch);
    return outcome.site != SITE_POSTGRES;
}
