/* The gpuagg.* settings. */
#pragma once

typedef enum EngineSetting { ENGINE_AUTO, ENGINE_CPU, ENGINE_GPU } EngineSetting;

typedef enum OffloadSetting { OFFLOAD_OFF, OFFLOAD_AUTO, OFFLOAD_ALWAYS } OffloadSetting;

typedef struct Settings {
    int engine;
    int offload;
    int host_memory_kb, device_memory_kb; /* or AUTOMATIC_BUDGET */
    int threads;
    bool auto_cache, background_vacuum;
    int background_interval_ms; /* 0 stops the background work */
    int segment_blocks;
} Settings;

extern Settings settings;

void settings_define(void);
/* The planner calls this for each plan. */
void note_offload_setting_in_plan(void);
