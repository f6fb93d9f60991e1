#include "postgres.h"

#include "access/visibilitymap.h"
#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "storage/bufmgr.h"
#include "storage/smgr.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/cache/map.h"

/* A word of the map has two bits for each of 32 blocks. The lower says all-visible. */
#define WORD_BLOCKS 32
#define VISIBLE_BITS UINT64CONST(0x5555555555555555)
#define MAX_UNUSED_BLOCKS 1024

StaticAssertDecl(VISIBILITYMAP_ALL_VISIBLE == 1 && BITS_PER_HEAPBLOCK == 2, "the map has changed");

static WalPosition current_position(void) {
    WalPosition position = {0};

    if (RecoveryInProgress()) {
        position.lsn = GetXLogReplayRecPtr(&position.timeline);
    } else {
        position.lsn = GetXLogInsertRecPtr();
        position.timeline = GetWALInsertionTimeLine();
    }
    return position;
}

static bool is_zero_in_file(Relation relation, BlockNumber block) {
    static const char zeros[BLCKSZ];
    static FileBlock contents;

    smgrread(RelationGetSmgr(relation), MAIN_FORKNUM, block, contents.data);
    return memcmp(contents.data, zeros, BLCKSZ) == 0;
}

/*
 * Reading a damaged page into a buffer raises an error, and PostgreSQL's plan may never need that
 * page. So this pins only one that is in a buffer already, or is all zeros.
 */
static Buffer pin_unless_written(Relation relation, BlockNumber block) {
    Buffer buffer = PrefetchBuffer(relation, MAIN_FORKNUM, block).recent_buffer;

    if (BufferIsValid(buffer) &&
        ReadRecentBuffer(relation_locator(relation), MAIN_FORKNUM, block, buffer))
        return buffer;
    return is_zero_in_file(relation, block) ? ReadBuffer(relation, block) : InvalidBuffer;
}

static bool is_unused(Relation relation, BlockNumber block, Buffer *map_buffer) {
    if (VM_ALL_VISIBLE(relation, block, map_buffer))
        return false;

    Buffer buffer = pin_unless_written(relation, block);
    if (!BufferIsValid(buffer))
        return false;
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    bool is_new = PageIsNew(BufferGetPage(buffer));
    UnlockReleaseBuffer(buffer);
    return is_new;
}

static bool are_all_visible(const uint64 *words, uint32 blocks) {
    uint64 common = UINT64_MAX;
    uint32 whole = blocks / WORD_BLOCKS, index = 0;

    for (; index + 4 <= whole; index += 4)
        common &= (words[index] & words[index + 1]) & (words[index + 2] & words[index + 3]);
    for (; index < whole; index++)
        common &= words[index];
    if (blocks % WORD_BLOCKS != 0)
        common &= words[whole] | ~low_bits((size_t)blocks % WORD_BLOCKS * 2);
    return (common & VISIBLE_BITS) == VISIBLE_BITS;
}

static uint32 visible_bits(uint64 word) {
    word &= VISIBLE_BITS;
    word = (word | word >> 1) & UINT64CONST(0x3333333333333333);
    word = (word | word >> 2) & UINT64CONST(0x0f0f0f0f0f0f0f0f);
    word = (word | word >> 4) & UINT64CONST(0x00ff00ff00ff00ff);
    word = (word | word >> 8) & UINT64CONST(0x0000ffff0000ffff);
    return (uint32)(word | word >> 16);
}

/* `words` is NULL for a page that cannot vouch for any block. */
static void note_page(MapReading *map, BlockNumber first, const uint64 *words) {
    uint32 blocks = Min(map->block_count - first, MAP_PAGE_BLOCKS);

    if (words && are_all_visible(words, blocks)) {
        if (map->visible)
            block_set_fill(map->visible, first, (size_t)first + blocks);
        return;
    }
    if (!map->visible) {
        map->visible = palloc0(block_set_size(map->block_count));
        block_set_fill(map->visible, 0, first);
    }
    for (uint32 done = 0; words && done < blocks; done += WORD_BLOCKS) {
        uint64 bits = visible_bits(words[done / WORD_BLOCKS]) & low_bits(blocks - done);
        map->visible[(first + done) / 64] |= bits << (first + done) % 64;
    }
}

MapReading map_read(Relation relation) {
    MapReading map = {current_position(), RelationGetNumberOfBlocks(relation)};
    Buffer buffer = InvalidBuffer;

    while (map.block_count > 0 && map.unused_count < MAX_UNUSED_BLOCKS &&
           is_unused(relation, map.block_count - 1, &buffer)) {
        map.block_count--;
        map.unused_count++;
    }
    map.stamps = palloc0(map_page_count(map.block_count) * sizeof *map.stamps);
    for (uint32 number = 0; number < map_page_count(map.block_count); number++) {
        BlockNumber first = number * MAP_PAGE_BLOCKS;

        /* This pins the page, if it exists, and never extends the map. */
        visibilitymap_get_status(relation, first, &buffer);
        if (!BufferIsValid(buffer)) {
            note_page(&map, first, NULL);
            continue;
        }
        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        Page page = BufferGetPage(buffer);
        map.stamps[number] = PageGetLSN(page);
        note_page(&map, first, map.stamps[number] ? (uint64 *)PageGetContents(page) : NULL);
        LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    }
    if (BufferIsValid(buffer))
        ReleaseBuffer(buffer);
    return map;
}

uint64 *map_visible_set(const MapReading *map) {
    uint64 *set = map->visible;

    if (!set) {
        set = palloc0(block_set_size(map->block_count));
        block_set_fill(set, 0, map->block_count);
    }
    return set;
}
