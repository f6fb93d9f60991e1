/*
 * The column cache, as its own files see it.
 *
 * A table has slots, each for a range of blocks. A slot's segment is immutable. A block that is
 * `valid` has the rows that its segment holds, for as long as its bit in the visibility map is set
 * and the map page's LSN is the slot's stamp. A version is an immutable list of segments, and a
 * view is one column of a version as the kernels read it. A scan holds a version, so nothing that
 * it reads can go away.
 *
 * `cache_lock` guards the lists, the slots and every count of references. A column's copies on the
 * device belong to whoever holds its `upload_lock` while `device_users` is not 0, and otherwise to
 * the holder of `cache_lock`. The order is: an upload lock, a dictionary's lock, `cache_lock`, the
 * store's lock. So nothing is taken from the store under `cache_lock`, and since a failure leaves
 * by longjmp, nothing fails under any lock.
 */
#pragma once

#include "src/engine/cache/dictionary.h"
#include "src/engine/scan.h"
#include "src/protocol/stages.h"

typedef struct Table Table;

typedef struct DevicePage {
    Buffer *buffer;
    uint32_t count;
} DevicePage;

typedef struct TableColumn {
    int references;
    Table *table; /* NULL if it is one scan's own */
    LIST_ENTRY(TableColumn) link;
    ColumnKey key;
    Dictionary *dictionary;
    size_t chunk_bytes, entry_count; /* summed over the table's segments */
    LIST_HEAD(, StoredChunk) chunks;
    LIST_HEAD(, View) views;

    pthread_mutex_t upload_lock;
    int device_users;
    int64_t device_used_at;
    _Atomic size_t device_bytes;
    DevicePage *device_pages;
    uint32_t device_page_count;
} TableColumn;

typedef struct StoredChunk {
    TableColumn *column;
    LIST_ENTRY(StoredChunk) link;
    ChunkHeader header;
    size_t offset, size; /* of its codes and NULL bits, in the segment's buffer */
    Buffer *device;
    /* Where a scan last found its least and greatest values: the next one looks there first. */
    _Atomic uint32_t extreme_blocks[2];
} StoredChunk;

typedef struct Segment {
    int references;
    uint32_t first_block, end_block, block_count, rows;
    size_t weight; /* the size of its message and upkeep, by which loads are admitted */
    Buffer *buffer;
    Buffer *upkeep;             /* of a cached one: the charge for these structures */
    const uint64_t *lsns;       /* of a cached one: by block from the first; NOT_LOADED for gaps */
    const uint32_t *first_rows; /* likewise, and then `rows` */
    uint32_t chunk_count;
    StoredChunk chunks[];
} Segment;

#define NOT_LOADED UINT64_MAX

typedef struct View {
    TableColumn *column;
    LIST_ENTRY(View) version_link, column_link;
    ChunkHeader merged;
    bool is_complete; /* each segment has the column */
    StoredChunk **stored;
    Chunk *host;
    Buffer *device; /* the same, once every chunk has a copy there */
} View;

typedef struct Version {
    int references;
    uint32_t segment_count, max_rows, end_block;
    uint64_t total_rows;
    Segment **segments;
    uint32_t *rows;
    LIST_HEAD(, View) views;
} Version;

typedef struct Slot {
    Segment *segment;
    uint64_t stamp;
    WalPosition position; /* up to which the stamp is known to have been current */
    uint64_t newest_lsn;  /* of the segment's blocks */
    uint32_t map_page, valid_count;
    bool is_all_valid;
} Slot;

struct Table {
    int references, scan_count;
    bool is_dropped;
    LIST_ENTRY(Table) link;
    TableKey key;
    LIST_HEAD(, TableColumn) columns;
    uint32_t segment_blocks, slot_count, segment_count;
    Slot *slots;
    uint64_t *valid;
    uint32_t valid_blocks; /* that `valid` has room for */
    size_t segment_bytes;
    Version *version; /* NULL from a change until the next scan */

    Scan *load;
    size_t missing_room; /* the weight of a segment that was refused or evicted, or 0 */
    uint32_t shortages;  /* the loads in a row that ran out of memory */
    int64_t rests_until; /* no background load tries to grow it before */
    Omissions omitted;
    size_t room_at_omission;
    int64_t used_at, queried_at, vacuumed_at, vacuum_ms;
    Demand demand;
};

enum { CACHED_SOURCE, HEAP_SOURCE };

typedef struct ScannedColumn {
    TableColumn *column;
    View *views[SCAN_MAX_SOURCES];
    ChunkHeader merged; /* the facts of the visible rows that are known so far */
    uint32_t initial_dictionary_size;
} ScannedColumn;

struct Scan {
    int references;
    uint64_t id;
    Session *owner; /* NULL once closed */
    LIST_ENTRY(Scan) link;
    OpenMessage open;
    uint64_t *stamps; /* by map page */
    Table *table;     /* NULL if the columns are its own */
    Version *versions[SCAN_MAX_SOURCES];
    Buffer *kept[KEPT_BUFFERS];

    /* The split. Without `served`, the version is served whole or not at all. */
    uint64_t *served;
    uint8_t *uses;
    StaleSegment *stale;
    uint32_t served_count, stale_count;
    uint64_t served_rows; /* all those of partial segments, until they are measured */
    bool has_partial, is_measured;

    Segment **heap_segments;
    _Atomic int64_t file_room;
    uint32_t heap_segment_count, added_blocks, total_blocks;
    ScannedColumn columns[];
};

typedef LIST_HEAD(TableList, Table) TableList;

extern pthread_mutex_t cache_lock;
extern TableList cached_tables;

#define WITH_CACHE_LOCK()                                          \
    for (bool is_held = !pthread_mutex_lock(&cache_lock); is_held; \
         is_held = pthread_mutex_unlock(&cache_lock))

#define ALLOCATE_ZEROED(Type, count) ((Type *)resize_zeroed(NULL, 0, sizeof(Type) * (count)))

static inline bool scan_is_load(const Scan *scan) {
    return scan->open.purpose == PURPOSE_LOAD || scan->open.purpose == PURPOSE_BACKGROUND_LOAD;
}

/* tables.c, all under `cache_lock` */
Table *table_find(uint32_t database, uint32_t relation);
Table *table_create(TableKey key);
void table_forget_version(Table *table);
void table_drop(Table *table);
void table_release(Table *table);
size_t table_host_bytes(const Table *table);
Slot *table_slot(Table *table, uint32_t block);
void table_remove_segment(Table *table, Slot *slot);
void table_remove_segments(Table *table);
void table_install_segment(Table *table, Segment *segment, uint64_t stamp, WalPosition position);
TableColumn *column_find(const Table *table, const ColumnKey *key);
TableColumn *column_hold(Table *table, const ColumnKey *key); /* makes it if need be */
void column_release(TableColumn *column);

/* versions.c, all under `cache_lock` */
Version *version_create(Segment **segments,
                        uint32_t count); /* takes the array and its references */
Version *table_version(Table *table);
void version_release(Version *version);
View *version_view(Version *version, TableColumn *column);
void segment_release(Segment *segment);
/* These need no lock. */
Chunk chunk_at(const StoredChunk *stored, uint32_t rows, const char *data);
Chunk host_chunk(const Segment *segment, const StoredChunk *stored);
StoredChunk *segment_chunk(Segment *segment, const TableColumn *column, uint32_t *hint);

static inline uint64_t chunk_code(const Chunk *chunk, uint32_t row) {
    WITH_CODE_TYPE(chunk->width, return ((const Code *)chunk->codes)[row]);
    return 0;
}

/* facts.c. A scan calls these in order, once none of its segments is stale. */
void merge_facts(ChunkHeader *merged, ChunkHeader other);
void facts_add_whole_segments(Scan *scan);
void facts_add_heap_segments(Scan *scan); /* under `cache_lock` */
/* Returns false if it withheld blocks, whose rows the facts may then still lack. */
bool facts_add_partial_segments(Session *session, Scan *scan);

/* omissions.c. After a shortage it may add some, and then drops the table's segments. */
Omissions table_omissions(Table *table, uint32_t block_count);

/* eviction.c, all under `cache_lock` */
bool admit_segment(Scan *load, size_t weight, const Segment *replaced);
uint32_t loadable_blocks(const Scan *load);
void table_note_shortage(Table *table, size_t segment_size);
size_t table_room(const Table *table); /* the most bytes that a background load could give it */

/* device_copies.c */
void column_drop_copy(TableColumn *column, Buffer **copy);
void column_leave_device(TableColumn *column); /* under `cache_lock`, without users */
void upload_loaded_segment(Session *session, Segment *segment);
void job_use_on_device(Session *session, TableColumn *column);
/* For these two, the job must be using the column on the device. */
const Chunk *view_on_device(Session *session, const Version *version, View *view);
void pages_on_device(Session *session, TableColumn *column, uint32_t code_count,
                     DictionaryPage *pages, Buffer *const *buffers);
const void *job_upload(Session *session, const void *data, size_t size);

/* scans.c. What a job holds lasts until it ends, also if it fails. */
typedef struct JobHoldings {
    Scan *scan;
    Segment *segment;                    /* unfinished: its chunks hold no columns yet */
    _Alignas(8) char small_answer[8192]; /* so that the cache answers even with its budget spent */
    Buffer **buffers;
    TableColumn **device_columns;
    size_t buffer_count, device_column_count;
} JobHoldings;

JobHoldings *job_holdings(Session *session);
void job_hold_buffer(Session *session, Buffer *buffer); /* takes the caller's hold */
void *job_host_memory(Session *session, size_t size);
void *job_answer(Session *session, size_t size); /* once a job, or replacing the last */
/* The first `count` pages, in host memory. `buffers` gets the buffer of each. */
DictionaryPage *job_read_pages(Session *session, Dictionary *dictionary, uint32_t count,
                               Buffer ***buffers);
_Noreturn void job_fail_for_memory(Session *session);
Scan *scan_create(Session *session, const OpenMessage *open); /* held by the job */
void scan_keep_open(Session *session, Scan *scan);
Scan *scan_borrow(Session *session, uint64_t id); /* of any connection; held by the job */
void scan_close(Session *session, uint64_t id);
Dictionary *scan_column_dictionary(Session *session, const Scan *scan, uint32_t column);

/* split.c, under `cache_lock`. `visible` is NULL if all blocks are. */
void split_blocks(Scan *scan, const ColumnKey *keys, const uint64_t *visible);
void split_renew(Scan *scan, const BlockLsn *checks, uint32_t count);
void split_count_served(Scan *scan); /* after a change to `served`; needs no lock */

/* segments.c */
void segment_add(Session *session, MessageCursor *message);
void scan_finish(Scan *scan); /* under `cache_lock` */

/* messages.c */
void *take_bytes(Session *session, MessageCursor *message, size_t size);
#define TAKE(Type, count) ((Type *)take_bytes(session, message, sizeof(Type) * (size_t)(count)))
DictionaryPage take_entries(Session *session, MessageCursor *message, uint32_t count);

/* report.c */
Part report_tables(Session *session, uint32_t database);
