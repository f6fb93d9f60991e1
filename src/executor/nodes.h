/* The plan nodes of src/plan/offload_plan.h. */
#pragma once

#include "nodes/extensible.h"

extern const CustomScanMethods gpu_agg_methods, gpu_scan_methods, gpu_result_methods,
    gpu_demand_methods;

/* Called once, when the library is loaded. */
void executor_init(void);
