/* Memory that a temporary file backs, so that the system can take it back. */
#pragma once

#include <stddef.h>

/* NULL if the disk has no room. The file has no name, and goes with the mapping. */
void *spill_map(size_t size);
void spill_unmap(void *memory, size_t size);
