/* The distinct values of one column in one segment, numbered as they come. */
#pragma once

#include "lib/stringinfo.h"

#include "src/protocol/cache.h"

typedef struct Entries {
    uint64 seed;
    uint32 count, slot_count;
    uint32 *slots; /* 0, or an entry's number plus 1; at most half are taken */
    uint32 *hashes, *offsets;
    StringInfoData bytes;
} Entries;

void entries_init(Entries *entries);
void entries_clear(Entries *entries);
uint32 entries_add(Entries *entries, const char *data, size_t size);
void entries_write(const Entries *entries, StringInfo message);
