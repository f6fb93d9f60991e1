/* The views gpuagg_engine and gpuagg_stats. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "src/functions/rows.h"

#define OPERATION_NAME(name) #name,
static const char *const operation_names[] = {FOR_EACH_OPERATION(OPERATION_NAME)};
static const char *const process_names[SITE_COUNT] = {"backend", "backend", "engine", "engine"};

static Status ask_for_report(Reply *reply) {
    return connection_ask(PATIENCE_FULL, &(Request){REQUEST_REPORT}, reply);
}

SQL_FUNCTION(gpuagg_engine) {
    TupleDesc columns;
    Reply reply = {0};
    bool is_down = ask_for_report(&reply) != STATUS_DONE;
    const EngineReport *report = &reply.report;
    bool has_device = !is_down && report->device[0];
    Datum values[] = {Int32GetDatum(connection.engine_pid),
                      CStringGetTextDatum(report->device),
                      CStringGetTextDatum(is_down ? connection.detail : reply.detail),
                      Int64GetDatum(report->used[PLACE_HOST]),
                      Int64GetDatum(report->budgets[PLACE_HOST]),
                      Int64GetDatum(report->used[PLACE_DEVICE]),
                      Int64GetDatum(report->budgets[PLACE_DEVICE]),
                      Int64GetDatum(report->resident_values),
                      Int64GetDatum(connection.board ? (int64)connection.board->restarts : 0),
                      Int64GetDatum(report->peaks[PLACE_HOST]),
                      Int64GetDatum(report->peaks[PLACE_DEVICE])};
    bool nulls[] = {is_down, !has_device, has_device,        is_down, is_down, is_down,
                    is_down, is_down,     !connection.board, is_down, is_down};

    get_call_result_type(fcinfo, NULL, &columns);
    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}

static void add_stats_row(Rows *rows, Operation operation, Site site, Fallback fallback) {
    int row = stats_row(operation, site, fallback);
    int64 tallies[TALLY_COUNT];

    for (int tally = 0; tally < TALLY_COUNT; tally++)
        tallies[tally] = (int64)(pending_stats[row][tally] +
                                 (connection.board ? connection.board->stats[row][tally] : 0));
    if (tallies[TALLY_CALLS] == 0)
        return;
    rows_add(rows,
             (Datum[]){
                 CStringGetTextDatum(operation_names[operation]),
                 CStringGetTextDatum(site_engines[site]), CStringGetTextDatum(process_names[site]),
                 CStringGetTextDatum(fallback_names[fallback]), Int64GetDatum(tallies[TALLY_CALLS]),
                 Int64GetDatum(tallies[TALLY_RESIDENT_CALLS]), Int64GetDatum(tallies[TALLY_ROWS]),
                 Float8GetDatum((double)tallies[TALLY_NANOSECONDS] / 1e6)},
             (bool[8]){[3] = fallback == FALLBACK_NONE});
}

SQL_FUNCTION(gpuagg_stats) {
    Rows rows = rows_begin(fcinfo);

    stats_attach(PATIENCE_FULL);
    for (Operation operation = 0; operation < OPERATION_COUNT; operation++)
        for (Site site = 0; site < SITE_COUNT; site++)
            for (Fallback fallback = 0; fallback < FALLBACK_COUNT; fallback++)
                add_stats_row(&rows, operation, site, fallback);
    return rows_end(&rows);
}

SQL_FUNCTION(gpuagg_stats_reset) {
    stats_attach(PATIENCE_FULL);
    memset(pending_stats, 0, sizeof pending_stats);
    for (int row = 0; row < STATS_ROWS && connection.board; row++)
        for (int tally = 0; tally < TALLY_COUNT; tally++)
            connection.board->stats[row][tally] = 0;
    PG_RETURN_VOID();
}
