/* Runs a job where it is fastest, and somewhere slower if that fails. */
#pragma once

#include "src/client/connection.h"
#include "src/client/input.h"
#include "src/client/stats.h"

/*
 * Calls `attempt` for the places that gpuagg.engine allows, the GPU first, until it succeeds. The
 * site is SITE_BACKEND if the work is left to the caller.
 */
Outcome dispatch_to_engine(Status (*attempt)(Place, Patience, void *), void *context);

/*
 * The result's parts are in the current memory context. `backend_ns` is about how long the job
 * takes in the backend; 0 will do for one that is no slower than copying its input.
 */
void dispatch_job(Operation operation, const Job *job, Input *inputs, int input_count,
                  double backend_ns, JobResult *result);
