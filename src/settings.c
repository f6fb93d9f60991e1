#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"

#include "src/board.h"
#include "src/settings.h"

Settings settings = {
    .engine = ENGINE_AUTO,
    .host_memory_kb = AUTOMATIC_BUDGET,
    .device_memory_kb = AUTOMATIC_BUDGET,
};

static const struct config_enum_entry engine_names[] = {
    {"auto", ENGINE_AUTO, false}, {"cpu", ENGINE_CPU, false}, {"gpu", ENGINE_GPU, false}, {0}};

void settings_define(void) {
    DefineCustomEnumVariable("gpuagg.engine", "Chooses between the GPU and the CPU.",
                             "\"auto\" takes the faster. \"gpu\" sends every size to the device, "
                             "or raises an error.",
                             &settings.engine, ENGINE_AUTO, engine_names, PGC_USERSET, 0, NULL,
                             NULL, NULL);
    DefineCustomIntVariable("gpuagg.host_memory", "Limits the engine's use of main memory.",
                            "-1 means a quarter of the machine's memory.", &settings.host_memory_kb,
                            AUTOMATIC_BUDGET, AUTOMATIC_BUDGET, INT_MAX, PGC_SIGHUP, GUC_UNIT_KB,
                            NULL, NULL, NULL);
    DefineCustomIntVariable("gpuagg.device_memory", "Limits the engine's use of GPU memory.",
                            "-1 means 80% of what is free when the engine starts.",
                            &settings.device_memory_kb, AUTOMATIC_BUDGET, AUTOMATIC_BUDGET, INT_MAX,
                            PGC_SIGHUP, GUC_UNIT_KB, NULL, NULL, NULL);
    DefineCustomIntVariable("gpuagg.threads", "Sets the threads of the CPU engine for one call.",
                            "0 means one for each core, which is also the most it uses.",
                            &settings.threads, 0, 0, 1024, PGC_SUSET, 0, NULL, NULL, NULL);
    MarkGUCPrefixReserved("gpuagg");
}
