#include "src/engine/spill.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* PostgreSQL's own place, which it clears when it starts. */
#define DIRECTORY "base/pgsql_tmp"
/* Half of what Linux allows a process by default. */
#define MAX_MAPPINGS 32000

static atomic_int mapping_count;

void *spill_map(size_t size) {
    char path[] = DIRECTORY "/pgsql_tmp.gpuagg.XXXXXX";
    void *memory = MAP_FAILED;

    mkdir(DIRECTORY, S_IRWXU | S_IRGRP | S_IXGRP);
    int file = mapping_count < MAX_MAPPINGS ? mkstemp(path) : -1;
    if (file < 0)
        return NULL;
    unlink(path);
    /* Otherwise a full disk would end the engine, at some later write. */
    if (posix_fallocate(file, 0, (off_t)size) == 0)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    mapping_count += memory != MAP_FAILED;
    return memory == MAP_FAILED ? NULL : memory;
}

void spill_unmap(void *memory, size_t size) {
    munmap(memory, size);
    mapping_count--;
}
