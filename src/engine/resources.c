/*
 * /proc/self/cgroup names this process's group in each hierarchy, and /proc/self/mountinfo says
 * where a hierarchy is mounted. The limits of all visible ancestors bind too. A file that is
 * missing, or says "max" or -1, sets no limit.
 */
#include "src/engine/resources.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/portable.h"

typedef struct Mount {
    char group[PATH_MAX]; /* that shows at the mount point; in a container it is not the root */
    char point[PATH_MAX];
    char type[16];
    char options[256]; /* in version 1, these include its controllers */
} Mount;

static Resources own;

static FILE *open_in(const char *directory, const char *name) {
    char path[PATH_MAX];

    return snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX ? fopen(path, "re")
                                                                            : NULL;
}

/* The number at this position of the file's first line, or 0 unless it is positive. */
static size_t read_number(const char *directory, const char *name, int position) {
    FILE *file = open_in(directory, name);
    char line[64];
    char *next = file ? fgets(line, sizeof line, file) : NULL;
    long long number = 0;

    for (; next && position >= 0; position--)
        number = strtoll(next, &next, 10);
    if (file)
        fclose(file);
    return number > 0 ? (size_t)number : 0;
}

static void apply_quota(size_t quota, size_t period, Resources *resources) {
    if (quota > 0 && period > 0)
        resources->cores = (int)LESSER(divide_up(quota, period), (size_t)resources->cores);
}

static void apply_group(const char *directory, Resources *resources) {
    static const char *const memory_files[] = {"memory.max", "memory.high", "memory.limit_in_bytes",
                                               NULL};

    for (const char *const *name = memory_files; *name; name++) {
        size_t limit = read_number(directory, *name, 0);
        if (limit > 0)
            resources->memory = LESSER(limit, resources->memory);
    }
    apply_quota(read_number(directory, "cpu.max", 0), read_number(directory, "cpu.max", 1),
                resources);
    apply_quota(read_number(directory, "cpu.cfs_quota_us", 0),
                read_number(directory, "cpu.cfs_period_us", 0), resources);
}

static void apply_ancestors(const char *root, const Mount *mount, const char *group,
                            Resources *resources) {
    size_t hidden = strcmp(mount->group, "/") == 0 ? 0 : strlen(mount->group);
    char *directory;

    if (strncmp(group, mount->group, hidden) != 0 || (group[hidden] && group[hidden] != '/') ||
        asprintf(&directory, "%s%s%s/", root, mount->point, group + hidden) < 0)
        return;
    for (char *slash; (slash = strrchr(directory + strlen(root) + strlen(mount->point), '/'));) {
        *slash = '\0';
        apply_group(directory, resources);
    }
    free(directory);
}

/* Version 2 has one hierarchy, which lists no controllers. */
static bool shows_hierarchy(const Mount *mount, const char *controllers) {
    if (!controllers[0])
        return strcmp(mount->type, "cgroup2") == 0;

    const char *found = strstr(mount->options, controllers);
    return strcmp(mount->type, "cgroup") == 0 && found && strchr(",", found[strlen(controllers)]);
}

static bool parse_mount(const char *line, Mount *mount) {
    const char *rest = strstr(line, " - ");

    return rest && sscanf(line, "%*s %*s %*s %4095s %4095s", mount->group, mount->point) == 2 &&
           sscanf(rest, " - %15s %*s %255s", mount->type, mount->options) == 2;
}

static void apply_hierarchy(const char *root, const char *controllers, const char *group,
                            Resources *resources) {
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    char line[3 * PATH_MAX];
    Mount mount;

    if (!mounts)
        return;
    while (fgets(line, sizeof line, mounts))
        if (parse_mount(line, &mount) && shows_hierarchy(&mount, controllers))
            apply_ancestors(root, &mount, group, resources);
    fclose(mounts);
}

void apply_cgroup_limits(const char *root, Resources *resources) {
    FILE *groups = open_in(root, "proc/self/cgroup");
    char line[2 * PATH_MAX];

    if (!groups)
        return;
    /* Each line is number:controllers:group. */
    while (fgets(line, sizeof line, groups)) {
        char *rest = line;

        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group)
            apply_hierarchy(root, controllers, group, resources);
    }
    fclose(groups);
}

static void measure(void) {
    cpu_set_t allowed;

    own.memory = (size_t)(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    own.cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    apply_cgroup_limits("", &own);
}

Resources process_resources(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, measure);
    return own;
}
