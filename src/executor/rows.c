/*
 * The rows of a GpuScan. The engine finds their locations, and this fetches them from the heap, as
 * an index scan would. PostgreSQL checks all conditions again, since the engine may have only some.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "src/executor/state.h"

static Relation current_relation(const OffloadState *state) {
    return state->shared ? state->node.ss.ss_currentRelation
                         : state->prospects[state->current].relation;
}

static void init_reader(OffloadState *state, const Branch *branch, TupleTableSlot *slot,
                        RowReader *reader) {
    EState *estate = executor_state(state);
    PlanState *node = &state->node.ss.ps;

    reader->row = table_slot_create(current_relation(state), &estate->es_tupleTable);
    reader->conditions = ExecInitQual(branch->conditions, node);
    reader->projection =
        ExecBuildProjectionInfo(targets_of(branch->columns), node->ps_ExprContext, slot, node,
                                RelationGetDescr(current_relation(state)));
}

static RowReader *current_reader(OffloadState *state, TupleTableSlot *slot) {
    int number = state->shared ? 0 : state->branch_numbers[state->current];

    if (unlikely(!state->readers || !state->readers[number].row)) {
        Surroundings outer = begin_late_init(state, 0);

        if (!state->readers)
            state->readers = palloc0(sizeof(RowReader) * list_length(state->plan->branches));
        init_reader(state, list_nth(state->plan->branches, number), slot, &state->readers[number]);
        end_late_init(state, outer);
    }
    return &state->readers[number];
}

/* Projects the reader's row, if it passes. */
static bool passes(OffloadState *state, const RowReader *reader) {
    ExprContext *context = state->node.ss.ps.ps_ExprContext;

    CHECK_FOR_INTERRUPTS();
    ResetExprContext(context);
    /* WHERE CURRENT OF looks at the node's own. */
    context->ecxt_scantuple = state->node.ss.ss_ScanTupleSlot = reader->row;
    return ExecQual(reader->conditions, context) && ExecProject(reader->projection);
}

/* Of the only branch. Here `next_row` also takes one step past the end. */
static bool scroll(OffloadState *state, uint64 *location) {
    const SpooledRows *rows = &state->results->rows;

    if (ScanDirectionIsBackward(executor_state(state)->es_direction))
        state->next_row -= state->next_row > 0;
    else
        state->next_row += state->next_row <= rows->count;
    if (state->next_row == 0 || state->next_row > rows->count)
        return false;
    *location = *spooled_row(rows, state->next_row - 1);
    return true;
}

static bool next_location(OffloadState *state, uint64 *location) {
    if (state->shared)
        return next_shared_location(state, location);
    if (!state->plan->finish && (state->flags & EXEC_FLAG_BACKWARD))
        return scroll(state, location);
    for (; state->current < state->live_count; state->current++, state->next_row = 0) {
        const SpooledRows *rows = &state->results[state->current].rows;

        if (state->next_row < rows->count) {
            *location = *spooled_row(rows, state->next_row++);
            return true;
        }
        /* Its last row pins a buffer. */
        if (state->readers && state->readers[state->branch_numbers[state->current]].row)
            ExecClearTuple(state->readers[state->branch_numbers[state->current]].row);
    }
    return false;
}

TupleTableSlot *next_fetched_row(OffloadState *state, TupleTableSlot *slot) {
    ItemPointerData row;

    for (uint64 location; next_location(state, &location);) {
        const RowReader *reader = current_reader(state, slot);

        ItemPointerSet(&row, (BlockNumber)(location >> LOCATION_OFFSET_BITS),
                       (OffsetNumber)location);
        if (ItemPointerGetBlockNumber(&row) < state->head_blocks)
            continue;
        if (!table_tuple_fetch_row_version(current_relation(state), &row,
                                           executor_state(state)->es_snapshot, reader->row))
            elog(ERROR, "gpuagg found a row of \"%s\" that the snapshot does not see",
                 RelationGetRelationName(current_relation(state)));
        if (passes(state, reader))
            return slot;
    }
    /* A cursor is on no row now. */
    ExecClearTuple(state->node.ss.ss_ScanTupleSlot);
    return NULL;
}

TupleTableSlot *next_head_row(OffloadState *state, TupleTableSlot *slot) {
    state->current = 0;

    const RowReader *reader = current_reader(state, slot);
    if (!state->head_scan) {
        /* From the first block on, even if another scan is under way. */
        state->head_scan = table_beginscan_strat(
            current_relation(state), executor_state(state)->es_snapshot, 0, NULL, true, false);
        heap_setscanlimits(state->head_scan, 0, state->head_blocks);
    }
    while (table_scan_getnextslot(state->head_scan, ForwardScanDirection, reader->row)) {
        BlockNumber block = ItemPointerGetBlockNumber(&reader->row->tts_tid);

        if (block >= state->head_blocks)
            break;
        if (!passes(state, reader))
            continue;
        if (state->head_ends_at_first_row)
            state->head_blocks = block + 1;
        return slot;
    }
    end_head_scan(state);
    return NULL;
}

void end_head_scan(OffloadState *state) {
    if (state->head_scan)
        table_endscan(state->head_scan);
    state->head_scan = NULL;
}
