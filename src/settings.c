#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"
#include "utils/plancache.h"

#include "src/protocol/board.h"
#include "src/protocol/cache.h"
#include "src/settings.h"

Settings settings = {
    .engine = ENGINE_AUTO,
    .offload = OFFLOAD_AUTO,
    .host_memory_kb = AUTOMATIC_BUDGET,
    .device_memory_kb = AUTOMATIC_BUDGET,
    .auto_cache = true,
    .background_vacuum = true,
    .background_interval_ms = 5000,
    .segment_blocks = MAX_SEGMENT_BLOCKS,
};

static const struct config_enum_entry engine_names[] = {
    {"auto", ENGINE_AUTO, false}, {"cpu", ENGINE_CPU, false}, {"gpu", ENGINE_GPU, false}, {0}};

static const struct config_enum_entry offload_names[] = {{"auto", OFFLOAD_AUTO, false},
                                                         {"off", OFFLOAD_OFF, false},
                                                         {"always", OFFLOAD_ALWAYS, false},
                                                         {"on", OFFLOAD_AUTO, true},
                                                         {"true", OFFLOAD_AUTO, true},
                                                         {"yes", OFFLOAD_AUTO, true},
                                                         {"1", OFFLOAD_AUTO, true},
                                                         {"false", OFFLOAD_OFF, true},
                                                         {"no", OFFLOAD_OFF, true},
                                                         {"0", OFFLOAD_OFF, true},
                                                         {0}};

/* The lowest gpuagg.offload that a kept plan may have been made under. */
static int least_planned_offload = OFFLOAD_ALWAYS;

void note_offload_setting_in_plan(void) {
    least_planned_offload = Min(least_planned_offload, settings.offload);
}

/* A kept plan heeds a lower setting as it runs, but has no nodes for a higher one. */
static void replan_for_more_offload(int value, void *unused) {
    if (value <= least_planned_offload)
        return;
    ResetPlanCache();
    least_planned_offload = OFFLOAD_ALWAYS;
}

static void define_cache_settings(void) {
    DefineCustomBoolVariable(
        "gpuagg.auto_cache", "Caches the columns of large tables that queries keep scanning.", NULL,
        &settings.auto_cache, settings.auto_cache, PGC_SUSET, 0, NULL, NULL, NULL);
    DefineCustomBoolVariable("gpuagg.background_vacuum",
                             "Vacuums chosen tables, so that their new rows can be cached.", NULL,
                             &settings.background_vacuum, settings.background_vacuum, PGC_SIGHUP, 0,
                             NULL, NULL, NULL);
    DefineCustomIntVariable(
        "gpuagg.background_interval", "Sets the time between updates of the cache.",
        "0 stops all background work.", &settings.background_interval_ms,
        settings.background_interval_ms, 0, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS, NULL, NULL, NULL);
    DefineCustomIntVariable(
        "gpuagg.segment_blocks", "Sets the most blocks in a segment, for tests.",
        "A cached table keeps the value with which it was first loaded.", &settings.segment_blocks,
        MAX_SEGMENT_BLOCKS, 1, MAX_SEGMENT_BLOCKS, PGC_SUSET, GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);
}

void settings_define(void) {
    DefineCustomEnumVariable(
        "gpuagg.offload", "Chooses which table queries gpuagg runs.",
        "\"auto\" goes by cost. \"always\" takes each query it can, cached or not.",
        &settings.offload, OFFLOAD_AUTO, offload_names, PGC_USERSET, GUC_EXPLAIN, NULL,
        replan_for_more_offload, NULL);
    DefineCustomEnumVariable("gpuagg.engine", "Chooses between the GPU and the CPU.",
                             "\"auto\" takes the faster. \"gpu\" sends every size to the device, "
                             "or raises an error.",
                             &settings.engine, ENGINE_AUTO, engine_names, PGC_USERSET, 0, NULL,
                             NULL, NULL);
    DefineCustomIntVariable("gpuagg.host_memory", "Limits the engine's use of main memory.",
                            "-1 means a quarter of the machine's memory, or of the cgroup's limit.",
                            &settings.host_memory_kb, AUTOMATIC_BUDGET, AUTOMATIC_BUDGET, INT_MAX,
                            PGC_SIGHUP, GUC_UNIT_KB, NULL, NULL, NULL);
    DefineCustomIntVariable("gpuagg.device_memory", "Limits the engine's use of GPU memory.",
                            "-1 means 80% of what is free on it.", &settings.device_memory_kb,
                            AUTOMATIC_BUDGET, AUTOMATIC_BUDGET, INT_MAX, PGC_SIGHUP, GUC_UNIT_KB,
                            NULL, NULL, NULL);
    DefineCustomIntVariable("gpuagg.threads", "Sets the threads of the CPU engine for one call.",
                            "0 means one for each core that it may use, which is also the most.",
                            &settings.threads, 0, 0, 1024, PGC_SUSET, 0, NULL, NULL, NULL);
    define_cache_settings();
    MarkGUCPrefixReserved("gpuagg");
}
