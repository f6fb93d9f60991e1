/* The gpuagg.* settings. */
#pragma once

typedef enum EngineSetting { ENGINE_AUTO, ENGINE_CPU, ENGINE_GPU } EngineSetting;

typedef struct Settings {
    int engine;
    int host_memory_kb, device_memory_kb; /* or AUTOMATIC_BUDGET */
    int threads;
} Settings;

extern Settings settings;

void settings_define(void);
