/* The memory and cores that this process may use, within the limits of its control groups. */
#pragma once

#include <stddef.h>

typedef struct Resources {
    size_t memory; /* in bytes */
    int cores;
} Resources;

/* As they were at the first call. */
Resources process_resources(void);

/* Lowers them to the limits that /proc and the cgroup mounts show under `root`: "" but in tests. */
void apply_cgroup_limits(const char *root, Resources *resources);
