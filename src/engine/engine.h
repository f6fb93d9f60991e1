/* What all threads of the engine share. The engine is a plain program, without postgres.h. */
#pragma once

#include "kernels/cuda/device.h"
#include "src/protocol.h"

extern Board *board;

/* The GPU, once it has passed a self-test; or NULL and why not. The first call takes a while. */
const CudaDevice *engine_device(const char **reason);

/* Serves backends on the inherited socket, in threads of its own. */
void sessions_start(void);
