/* An engine for tests only, on a simulated GPU or a real one, that fails when it is told to. */
#pragma once

#include "kernels/cuda/device.h"

/* Whether the server's data directory has the file "faults/NAME". */
C_LINKAGE bool fault_is_on(const char *name);

/* Leaves the context with an error that no stream has reported, and that never goes away. */
C_LINKAGE void break_context(void);

/* Keeps every other kernel from running, for longer than the supervisor waits. */
C_LINKAGE void hang_device(void);
