/*
 * GpuScan. The engine finds the locations of the rows that pass, and this fetches them from the
 * heap, as an index scan would. PostgreSQL checks all conditions again, so falling back is simply
 * scanning every row.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "src/executor/nodes.h"

/* Where only the first rows may be wanted, they may well be in these blocks. */
#define BLOCKS_BEFORE_OFFLOAD 64

typedef struct GpuScanState {
    OffloadState base;
    TupleTableSlot *fetched;
    int column_count; /* up to the last that the plan uses */
    TableScanDesc heap;
    uint64 last_scanned; /* the location of the latest row from `heap` */
} GpuScanState;

static void begin(CustomScanState *node, EState *estate, int flags) {
    GpuScanState *state = (GpuScanState *)node;
    const Scan *plan = (Scan *)node->ss.ps.plan;
    Relation relation = node->ss.ss_currentRelation;
    Bitmapset *used = NULL;

    offload_state_begin(&state->base, estate);
    state->base.offload.may_stop_early &= !(flags & EXEC_FLAG_BACKWARD);
    state->fetched = table_slot_create(relation, &estate->es_tupleTable);
    pull_varattnos((Node *)list_make2(plan->plan.targetlist, plan->plan.qual), plan->scanrelid,
                   &used);
    for (int member = -1; (member = bms_next_member(used, member)) >= 0;) {
        int attribute = member + FirstLowInvalidHeapAttributeNumber;
        state->column_count =
            Max(state->column_count,
                attribute == 0 ? RelationGetNumberOfAttributes(relation) : attribute);
    }
}

static bool scan_next(GpuScanState *state) {
    const ScanState *node = &state->base.node.ss;
    const ItemPointerData *row = &state->fetched->tts_tid;

    /* From the first block on, even if another scan is under way. */
    if (!state->heap)
        state->heap = table_beginscan_strat(node->ss_currentRelation, node->ps.state->es_snapshot,
                                            0, NULL, true, false);
    if (!table_scan_getnextslot(state->heap, node->ps.state->es_direction, state->fetched))
        return false;
    state->last_scanned = (uint64)ItemPointerGetBlockNumber(row) << LOCATION_OFFSET_BITS |
                          ItemPointerGetOffsetNumber(row);
    return true;
}

static bool fetch_next(GpuScanState *state) {
    OffloadState *base = &state->base;
    Relation relation = base->node.ss.ss_currentRelation;
    Snapshot snapshot = base->node.ss.ps.state->es_snapshot;
    ItemPointerData row;

    if (base->offload.may_stop_early &&
        state->last_scanned >> LOCATION_OFFSET_BITS < BLOCKS_BEFORE_OFFLOAD)
        return scan_next(state);
    offload_state_run(base, relation);
    if (base->fell_back)
        return scan_next(state);

    /* `next_row` is the current row, from 1. It also takes one step past either end. */
    const GroupRows *found = &base->result.rows;
    do {
        if (ScanDirectionIsBackward(base->node.ss.ps.state->es_direction))
            base->next_row -= base->next_row > 0;
        else
            base->next_row += base->next_row <= found->count;
        if (base->next_row == 0 || base->next_row > found->count)
            return false;
    } while (found->words[base->next_row - 1] <= state->last_scanned);

    uint64 location = found->words[base->next_row - 1];
    ItemPointerSet(&row, (BlockNumber)(location >> LOCATION_OFFSET_BITS), (OffsetNumber)location);
    if (!table_tuple_fetch_row_version(relation, &row, snapshot, state->fetched))
        elog(ERROR, "gpuagg found a row of \"%s\" that the snapshot does not see",
             RelationGetRelationName(relation));
    return true;
}

/* A custom scan's slot is virtual. Its values point into the page that `fetched` has pinned. */
static TupleTableSlot *next_row(ScanState *node) {
    GpuScanState *state = (GpuScanState *)node;
    TupleTableSlot *slot = ExecClearTuple(node->ss_ScanTupleSlot), *fetched = state->fetched;

    if (!fetch_next(state))
        return slot;
    slot_getsomeattrs(fetched, state->column_count);
    memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
    memcpy(slot->tts_values, fetched->tts_values, sizeof(Datum) * state->column_count);
    memcpy(slot->tts_isnull, fetched->tts_isnull, state->column_count);
    slot->tts_tid = fetched->tts_tid;
    slot->tts_tableOid = fetched->tts_tableOid;
    return ExecStoreVirtualTuple(slot);
}

static bool recheck(ScanState *node, TupleTableSlot *slot) {
    return true; /* all conditions are in the plan's own */
}

static TupleTableSlot *next(CustomScanState *node) {
    return ExecScan(&node->ss, next_row, recheck);
}

static void end_heap_scan(CustomScanState *node) {
    GpuScanState *state = (GpuScanState *)node;

    if (state->heap)
        table_endscan(state->heap);
    state->heap = NULL;
    state->last_scanned = 0;
}

static void rescan(CustomScanState *node) {
    offload_state_rescan((OffloadState *)node);
    end_heap_scan(node);
    ExecScanReScan(&node->ss);
}

static Node *create(CustomScan *plan) {
    static const CustomExecMethods methods = {
        "GpuScan", begin, next, end_heap_scan, rescan, .ExplainCustomScan = offload_state_explain};
    return offload_state_create(sizeof(GpuScanState), &methods);
}

const CustomScanMethods gpu_scan_methods = {"GpuScan", create};
