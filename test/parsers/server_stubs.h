/* The little of PostgreSQL that reading a function's arguments needs. */
#pragma once

#include <setjmp.h>

/* Where an ereport goes. */
extern jmp_buf on_error;

/* All that palloc has given. */
void free_all_memory(void);
