#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "access/rmgr.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xlogreader.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/cache/suspects.h"

/* Reading this much WAL takes as long as looking at a block that is in shared buffers. */
#define WAL_BYTES_PER_BLOCK 400
#define WINDOW_SIZE ((size_t)8 * XLOG_BLCKSZ)

typedef struct Search {
    Relation relation;
    const MapReading *map;
    TimeLineID timeline;
    XLogRecPtr end;
    uint64 *suspects;
    bool *awaits_stamp; /* by map page */

    int file;
    XLogSegNo file_number;
    XLogRecPtr window_start, window_end;
    char *window;
} Search;

static bool fill_window(Search *search, XLogRecPtr start) {
    size_t offset = XLogSegmentOffset(start, wal_segment_size);
    size_t size = Min(Min(WINDOW_SIZE, wal_segment_size - offset),
                      round_up(search->end - start, XLOG_BLCKSZ));
    char path[MAXPGPATH];

    if (search->file < 0 || !XLByteInSeg(start, search->file_number, wal_segment_size)) {
        if (search->file >= 0)
            CloseTransientFile(search->file);
        XLByteToSeg(start, search->file_number, wal_segment_size);
        XLogFilePath(path, search->timeline, search->file_number, wal_segment_size);
        search->file = OpenTransientFile(path, O_RDONLY | PG_BINARY);
    }
    search->window_start = search->window_end = start;
    if (search->file < 0 ||
        pread(search->file, search->window, size, (off_t)offset) != (ssize_t)size)
        return false;
    search->window_end += size;
    return true;
}

/* Unlike the server's own callbacks, it neither waits nor raises an error for a missing file. */
static int read_page(XLogReaderState *reader, XLogRecPtr start, int needed, XLogRecPtr record,
                     char *page) {
    Search *search = reader->private_data;
    bool is_in_window = start >= search->window_start && start < search->window_end;

    if (start >= search->end || !(is_in_window || fill_window(search, start)))
        return -1;
    memcpy(page, search->window + (start - search->window_start), XLOG_BLCKSZ);
    return XLOG_BLCKSZ;
}

static bool refers_to(const Search *search, const DecodedBkpBlock *block, ForkNumber fork) {
    return block->in_use && block->forknum == fork && wal_block_is_of(block, search->relation);
}

/* Returns false for a record that may have changed any block. */
static bool note_record(Search *search, const XLogReaderState *reader) {
    const DecodedBkpBlock *first = reader->record->blocks;
    const DecodedBkpBlock *end = first + XLogRecMaxBlockId(reader) + 1;
    const MapReading *map = search->map;
    bool changes_map = false, names_block = false;

    for (const DecodedBkpBlock *block = first; block < end; block++)
        if (refers_to(search, block, VISIBILITYMAP_FORKNUM)) {
            changes_map = true;
            if (block->blkno < map_page_count(map->block_count) &&
                map->stamps[block->blkno] == reader->EndRecPtr)
                search->awaits_stamp[block->blkno] = false;
        }
    for (const DecodedBkpBlock *block = first; changes_map && block < end; block++)
        if (refers_to(search, block, MAIN_FORKNUM)) {
            names_block = true;
            if (block->blkno < map->block_count)
                block_set_add(search->suspects, block->blkno);
        }
    return names_block == changes_map && XLogRecGetRmid(reader) != RM_DBASE_ID;
}

static bool read_records(Search *search, XLogRecPtr start) {
    XLogReaderState *reader =
        XLogReaderAllocate(wal_segment_size, NULL, XL_ROUTINE(.page_read = read_page), search);
    bool is_sound = true;
    char *error;

    if (!reader)
        return false;
    if (!RecoveryInProgress())
        XLogFlush(search->end);
    XLogBeginRead(reader, start);
    while (is_sound && reader->EndRecPtr < search->end) {
        CHECK_FOR_INTERRUPTS();
        is_sound = XLogReadRecord(reader, &error) && note_record(search, reader);
    }
    XLogReaderFree(reader);
    if (search->file >= 0)
        CloseTransientFile(search->file);
    return is_sound;
}

uint64 *find_suspects(Relation relation, const MapReading *map, const StaleSegment *segments,
                      uint32 count, double check_limit) {
    uint32 page_count = map_page_count(map->block_count);
    Search search = {relation, map, map->position.timeline, .awaits_stamp = palloc0(page_count),
                     .file = -1};
    XLogRecPtr start = PG_UINT64_MAX;
    uint64 blocks = 0;

    for (const StaleSegment *segment = segments; segment < segments + count; segment++) {
        uint32 page = segment->first_block / MAP_PAGE_BLOCKS;

        if (segment->position.timeline != search.timeline)
            return NULL;
        search.awaits_stamp[page] = true;
        search.end = Max(search.end, map->stamps[page]);
        start = Min(start, segment->position.lsn);
        blocks += segment->end_block - Min(segment->end_block, segment->first_block);
    }
    if (search.end <= start ||
        (double)(search.end - start) > Min((double)blocks, check_limit) * WAL_BYTES_PER_BLOCK)
        return NULL;

    search.suspects = palloc0(block_set_size(map->block_count));
    search.window = palloc(WINDOW_SIZE);
    if (!read_records(&search, start) || memchr(search.awaits_stamp, true, page_count))
        return NULL;
    return search.suspects;
}
