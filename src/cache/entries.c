#include "postgres.h"

#include "common/pg_prng.h"

#include "src/cache/entries.h"
#include "src/cache/message.h"

#define INITIAL_SLOTS 64
#define MAX_SPARE_BYTES (1 << 20)

void entries_init(Entries *entries) {
    *entries = (Entries){.seed = pg_prng_uint64(&pg_global_prng_state),
                         .slot_count = INITIAL_SLOTS,
                         .slots = palloc0(INITIAL_SLOTS * sizeof(uint32)),
                         .hashes = palloc(INITIAL_SLOTS / 2 * sizeof(uint32)),
                         .offsets = palloc0((INITIAL_SLOTS / 2 + 1) * sizeof(uint32))};
    initStringInfo(&entries->bytes);
}

void entries_clear(Entries *entries) {
    entries->count = 0;
    memset(entries->slots, 0, entries->slot_count * sizeof(uint32));
    /* Otherwise each column would keep the room of its own largest segment. */
    if (entries->bytes.maxlen / 4 > entries->bytes.len + MAX_SPARE_BYTES / 4) {
        pfree(entries->bytes.data);
        initStringInfo(&entries->bytes);
    }
    resetStringInfo(&entries->bytes);
}

static void grow(Entries *entries) {
    uint32 slot_count = entries->slot_count *= 4;

    entries->hashes = repalloc(entries->hashes, slot_count / 2 * sizeof(uint32));
    entries->offsets = repalloc(entries->offsets, (slot_count / 2 + 1) * sizeof(uint32));
    entries->slots = repalloc(entries->slots, slot_count * sizeof(uint32));
    memset(entries->slots, 0, slot_count * sizeof(uint32));
    for (uint32 number = 0; number < entries->count; number++) {
        uint32 slot = entries->hashes[number];
        while (entries->slots[slot &= slot_count - 1] != 0)
            slot++;
        entries->slots[slot] = number + 1;
    }
}

uint32 entries_add(Entries *entries, const char *data, size_t size) {
    uint32 hash = (uint32)entry_hash(entries->seed, (const uint8 *)data, size), slot = hash;

    for (; entries->slots[slot &= entries->slot_count - 1] != 0; slot++) {
        uint32 number = entries->slots[slot] - 1;
        const uint32 *bounds = &entries->offsets[number];

        if (entries->hashes[number] == hash && bounds[1] - bounds[0] == size &&
            memcmp(entries->bytes.data + bounds[0], data, size) == 0)
            return number;
    }
    appendBinaryStringInfoNT(&entries->bytes, data, (int)size);
    entries->hashes[entries->count] = hash;
    entries->slots[slot] = ++entries->count;
    entries->offsets[entries->count] = entries->bytes.len;
    if (entries->count == entries->slot_count / 2)
        grow(entries);
    return entries->count - 1;
}

void entries_write(const Entries *entries, StringInfo message) {
    message_put(message, entries->offsets, (entries->count + 1) * sizeof(uint32));
    message_put(message, entries->bytes.data, entries->bytes.len);
}
