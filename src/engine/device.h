/* The engine's one GPU: whether there is one, and whether it still works. */
#pragma once

#include "kernels/cuda/device.h"

/* The GPU, once it has passed a self-test; or NULL and why not. The first call takes a while. */
const CudaDevice *engine_device(const char **reason);

/* Call it a few times a second. It starts opening the GPU, and blocks while an open one hangs. */
void device_watch(void);

/* Call it when a kernel has ended. On a busy GPU, the watch waits long for its turn. */
void device_note_progress(void);

/* Ends the process, since only a new one gets a new CUDA context. */
_Noreturn void device_abandon(const char *error);
