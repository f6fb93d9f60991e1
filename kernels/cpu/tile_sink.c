/* Takes a tile's live rows to their groups, or appends them. */
#include "kernels/cpu/tile.h"

static void list_live_rows(Tile *tile) {
    uint32_t count = 0;

    for (uint32_t word = 0; word < TILE_WORDS; word++) {
        uint64_t live = tile->live[word];
        if (live == UINT64_MAX) {
            for (uint32_t bit = 0; bit < 64; bit++)
                tile->target_rows[count + bit] = (uint16_t)(64 * word + bit);
            count += 64;
            continue;
        }
        for (; live; live &= live - 1)
            tile->target_rows[count++] = (uint16_t)(64 * word + __builtin_ctzll(live));
    }
    tile->target_count = count;
}

static uint64_t *shared_slot(const Program *program, size_t slot) {
    return sink_words(program->status) + slot * program->sink.words;
}

static void append_rows(Tile *tile) {
    const Program *program = tile->program;
    uint64_t first =
        __atomic_fetch_add(&program->status->count, tile->target_count, __ATOMIC_RELAXED);

    if (first + tile->target_count > program->sink.slots)
        tile->target_count = 0;
    for (uint32_t target = 0; target < tile->target_count; target++)
        tile->targets[target] = shared_slot(program, first + target);
}

static void find_private_targets(Tile *tile, const int64_t *slots) {
    const uint64_t last = tile->program->sink.slots - 1, words = tile->program->sink.words;
    const PrivateGroups groups = tile->groups;

    for (uint32_t target = 0, count = tile->target_count; target < count; target++) {
        uint64_t slot = LESSER((uint64_t)slots[tile->target_rows[target]], last);
        tile->targets[target] =
            groups.words + (slot * groups.copies + (target & (groups.copies - 1))) * words;
    }
}

/* The key's words are in the first registers. */
static uint32_t claim_slot(const Program *program, uint32_t slot, const int64_t *key) {
    const SinkShape *sink = &program->sink;

    for (int probe = 0; probe < MAX_PROBES; probe++, slot = next_slot(sink, slot)) {
        uint64_t *stored = shared_slot(program, slot);
        size_t word = 0;

        for (; word < sink->key_words; word++) {
            uint64_t wanted = (uint64_t)key[word * TILE_ROWS], held = peek(&stored[word]);
            if (held == 0)
                held = swap_if_equal(&stored[word], 0, wanted);
            if (held != 0 && held != wanted)
                break;
        }
        if (word == sink->key_words)
            return slot;
    }
    note_full(program->status);
    return NO_SLOT;
}

static void find_shared_targets(Tile *tile, const int64_t *dense_slots) {
    const Program *program = tile->program;
    const SinkShape *sink = &program->sink;
    const PrivateGroups groups = tile->groups;
    const int64_t *keys = tile->registers[0];
    uint32_t slots[TILE_ROWS];

    /* All of the tile's cache misses overlap. */
    for (uint32_t target = 0; target < tile->target_count; target++) {
        uint32_t row = tile->target_rows[target];
        slots[target] = sink->kind == SINK_HASH
                            ? first_slot(sink, keys + row, TILE_ROWS)
                            : (uint32_t)LESSER((uint64_t)dense_slots[row], sink->slots - 1);
        __builtin_prefetch(shared_slot(program, slots[target]), 0, 2);
    }
    for (uint32_t target = 0; target < tile->target_count; target++) {
        uint32_t slot = slots[target];
        if (sink->kind == SINK_HASH)
            slot = claim_slot(program, slot, keys + tile->target_rows[target]);
        if (slot == NO_SLOT) {
            tile->target_count = 0;
            return;
        }
        uint32_t entry = private_entry(slot, groups.entries);
        if (groups.owners[entry] == NO_SLOT)
            groups.owners[entry] = slot;
        tile->targets[target] = groups.owners[entry] == slot
                                    ? groups.words + (size_t)entry * sink->words
                                    : shared_slot(program, slot);
    }
}

void tile_find_targets(Tile *tile, const int64_t *dense_slots) {
    list_live_rows(tile);
    if (tile->program->sink.kind == SINK_ROWS)
        append_rows(tile);
    else if (tile->groups.owners)
        find_shared_targets(tile, dense_slots);
    else
        find_private_targets(tile, dense_slots);
}

SHARED_INLINE void write_groups(const Tile *tile, uint32_t word, bool keeps_greater,
                                const int64_t *values) {
    const uint32_t count = tile->target_count;
    const uintptr_t private_size =
        sizeof(uint64_t) * tile->groups.entries * tile->program->sink.words;
    uint64_t run = 0;

    if (!tile->groups.owners) {
#pragma GCC unroll 4
        for (uint32_t target = 0; target < count; target++) {
            uint64_t *held = tile->targets[target] + word;
            *held = combine_words(keeps_greater, *held, values[tile->target_rows[target]]);
        }
        return;
    }
    /* Neighbours often share a group, and then share one atomic operation. */
    for (uint32_t target = 0; target < count; target++) {
        run = combine_words(keeps_greater, run, values[tile->target_rows[target]]);
        if (target + 1 < count && tile->targets[target + 1] == tile->targets[target])
            continue;
        uint64_t *held = tile->targets[target] + word;
        if ((uintptr_t)held - (uintptr_t)tile->groups.words < private_size)
            *held = combine_words(keeps_greater, *held, run);
        else
            write_shared_word(held, keeps_greater, run);
        run = 0;
    }
}

void tile_write(Tile *tile, uint32_t word, const int64_t *values) {
    if (tile->program->sink.kind == SINK_ROWS)
        for (uint32_t target = 0; target < tile->target_count; target++)
            tile->targets[target][word] = values[tile->target_rows[target]];
    else if (sink_keeps_greater(&tile->program->sink, word))
        write_groups(tile, word, true, values);
    else
        write_groups(tile, word, false, values);
}

void tile_flush_owned(Tile *tile) {
    const SinkShape *sink = &tile->program->sink;

    for (uint32_t entry = 0; entry < tile->groups.entries; entry++) {
        uint32_t slot = tile->groups.owners[entry];
        uint64_t *words = tile->groups.words + (size_t)entry * sink->words;
        if (slot == NO_SLOT)
            continue;
        for (uint32_t word = 0; word < sink->words; word++) {
            write_shared_word(shared_slot(tile->program, slot) + word,
                              sink_keeps_greater(sink, word), words[word]);
            words[word] = 0;
        }
        tile->groups.owners[entry] = NO_SLOT;
    }
}
