/* The plan nodes GpuAgg and GpuScan. Their custom_private is an Offload. */
#pragma once

#include "commands/explain.h"
#include "nodes/extensible.h"

#include "src/translator/offload.h"

extern const CustomScanMethods gpu_agg_methods, gpu_scan_methods;

/* What both nodes' states start with. A node emits nothing until its offload is complete. */
typedef struct OffloadState {
    CustomScanState node;
    Offload offload;
    MemoryContext result_context;
    ExprContext *evaluation;
    bool has_run, fell_back;
    OffloadResult result;
    uint64 next_row;

    /* Over all executions. */
    int sites_used; /* a bit for each */
    const char *fallback_reason;
    int64 cached_blocks, heap_blocks;
} OffloadState;

Node *offload_state_create(size_t size, const CustomExecMethods *methods);
void offload_state_begin(OffloadState *state, EState *estate);
/* Does nothing if it has run since the parameters last changed. */
void offload_state_run(OffloadState *state, Relation relation);
void offload_state_rescan(OffloadState *state);
void offload_state_explain(CustomScanState *node, List *ancestors, ExplainState *explain);
