/* What the libFuzzer targets share. scripts/fuzz-parsers builds and runs them. */
#pragma once

#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts, so that libFuzzer keeps the input. */
#define EXPECT(condition) \
    ((condition) ? (void)0 : (warnx("line %d: not true: %s", __LINE__, #condition), abort()))

/* Into the corpus, which is the target's last argument. */
static inline void save_seed(int argc, char **argv, const void *data, size_t size) {
    static int count;
    char path[4096];

    snprintf(path, sizeof path, "%s/seed-%d", argv[argc - 1], count++);
    FILE *file = fopen(path, "wb");
    if (!file)
        return; /* it is repeating one input */
    EXPECT(fwrite(data, 1, size, file) == size && fclose(file) == 0);
}
