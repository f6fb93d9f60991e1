/*
 * The messages of a REQUEST_CACHE and their answers. Each is a struct and then some arrays, all
 * padded to 8 bytes. docs/cache-protocol.md says why they give the right rows.
 */
#pragma once

#include "src/protocol/block_set.h"
#include "src/protocol/column_facts.h"

/* The blocks of one page of the visibility map. No segment crosses from one page to the next. */
#define MAP_PAGE_BLOCKS 32672
#define MAX_SEGMENT_BLOCKS (MAP_PAGE_BLOCKS / 32)
#define MAX_SEGMENT_ROWS (1 << 22)

#define MAX_ATTRIBUTES 1600
#define MAX_CACHE_COLUMNS (1 + 2 * MAX_ATTRIBUTES)

#define NO_CODE UINT32_MAX

typedef enum CacheMessageKind {
    CACHE_OPEN,          /* OpenMessage -> ScanAnswer */
    CACHE_RENEW,         /* ScanMessage, BlockLsn[count] in ascending order -> ScanAnswer */
    CACHE_ADD_SEGMENT,   /* SegmentMessage; any connection may send it */
    CACHE_FINISH,        /* ScanMessage -> ScanAnswer */
    CACHE_CLOSE,         /* ScanMessage */
    CACHE_FIND_CODES,    /* ScanMessage, entries -> uint32_t[count] */
    CACHE_FETCH_VALUES,  /* ScanMessage, uint32_t[count] -> uint32_t count, entries */
    CACHE_LIST,          /* TableMessage -> for each of the database: TableReport, ColumnReport[] */
    CACHE_FORGET,        /* TableMessage */
    CACHE_ASK_OMISSIONS, /* TableMessage -> Omissions */
    CACHE_NOTE_VACUUM,   /* TableMessage */
    CACHE_NOTE_SHORTAGE, /* TableMessage */
} CacheMessageKind;

/* Entries are laid out as `uint32_t offsets[count + 1]` and then their bytes. */

/* CACHE_FETCH_VALUES answers with the first entries that fit this, and at least one. */
#define MAX_FETCHED_BYTES ((size_t)1 << 20)

typedef struct TableKey {
    uint32_t database, relation, tablespace, file;
} TableKey;

typedef struct ColumnKey {
    int16_t column; /* a ScanColumn */
    uint16_t encoding;
    uint32_t type, collation;
    int32_t typmod;
} ColumnKey;

typedef enum Purpose {
    PURPOSE_QUERY,
    PURPOSE_HEAP_QUERY, /* must not use the cache, and sends no map */
    PURPOSE_INSPECT,    /* does not count as a use */
    /* These two leave no scan open, and count stale segments as current. */
    PURPOSE_ESTIMATE,
    PURPOSE_DEMAND, /* also asks for the columns to be cached */
    PURPOSE_LOAD,
    PURPOSE_BACKGROUND_LOAD, /* displaces only tables that have long been idle */
    PURPOSE_COUNT
} Purpose;

typedef struct WalPosition {
    uint64_t lsn;
    uint32_t timeline;
} WalPosition;

/* Then ColumnKey[]; the LSN of each map page; and unless `is_all_visible`, a block set. */
typedef struct OpenMessage {
    CacheMessageKind kind;
    Purpose purpose;
    TableKey table;
    WalPosition position; /* from after the snapshot was taken and before the map was read */
    uint32_t block_count, column_count;
    uint32_t segment_blocks; /* for a table that has no segment yet */
    uint32_t starts_over;    /* a load first drops all segments */
    uint32_t is_all_visible;
    int64_t file_limit; /* in bytes, for heap rows that do not fit in memory */
} OpenMessage;

/* Its served blocks count only once CACHE_RENEW has checked those that may have changed. */
typedef struct StaleSegment {
    uint32_t first_block, end_block;
    WalPosition position; /* up to which its stamp was current */
} StaleSegment;

/*
 * Then ColumnFacts[]; StaleSegment[]; and if `lists_served`, a block set. Until the scan is
 * complete, the facts are those of some of its rows, and `rows` is an estimate.
 *
 * CACHE_FINISH completes it, once the blocks that are not served have been added. But it may
 * instead withhold some served blocks. Those must then be added too, before a second CACHE_FINISH.
 */
typedef struct ScanAnswer {
    uint64_t scan, rows;
    uint32_t served_count, stale_count;
    uint32_t segment_blocks;
    uint32_t loadable_blocks; /* there is no room for those after them */
    bool lists_served;        /* if not, all are served or none */
    bool is_complete;
    bool has_columns, is_loading, is_short_of_memory;
} ScanAnswer;

#define ALL_SCANS 0

typedef struct ScanMessage {
    CacheMessageKind kind;
    uint32_t column, count;
    uint64_t scan; /* CACHE_CLOSE also takes ALL_SCANS */
} ScanMessage;

typedef struct BlockLsn {
    uint64_t lsn;
    uint32_t block;
} BlockLsn;

/*
 * In a load, then BlockLsn[block_count]. Then for each of the scan's columns: a ChunkHeader; its
 * codes, for a multiple of 64 rows; if it has NULLs, their bits; and its entries, if any. The codes
 * of a column with a dictionary number those entries.
 */
typedef struct SegmentMessage {
    CacheMessageKind kind;
    uint32_t rows;
    uint64_t scan;
    uint32_t first_block, block_count;
    uint32_t total_blocks; /* that all segments of this scan will add */
} SegmentMessage;

typedef struct ChunkHeader {
    ColumnFacts facts;
    uint32_t entry_count;
    uint16_t stride;
    uint8_t width;
    bool has_values;
} ChunkHeader;

typedef struct TableMessage {
    CacheMessageKind kind;
    uint32_t database, relation;
    uint32_t block_count;
    int64_t vacuum_ms;
    uint64_t segment_size; /* of the message for which there was no room */
} TableMessage;

/* The attributes that a load should leave out, since their dictionaries have no room. */
typedef struct Omissions {
    uint64_t attributes[MAX_ATTRIBUTES / 64 + 1];
} Omissions;

/* In a set of columns, an attribute is its number, and its scales or sizes come after all those. */
static inline int column_member(int column) {
    return column >= 0 ? column : MAX_ATTRIBUTES - column;
}

/* What queries have asked of a table that nobody chose. */
typedef struct Demand {
    uint32_t scans;
    uint64_t columns[MAX_CACHE_COLUMNS / 64 + 1];
} Demand;

/* Times are those of clock_ms, or 0 for never. */
typedef struct TableReport {
    TableKey key;
    uint32_t column_count;
    bool is_mostly_garbage, is_short_of_memory;
    double load_progress; /* negative if no load is under way */
    int64_t queried_at, vacuumed_at, vacuum_ms;
    Demand demand;
} TableReport;

typedef struct ColumnReport {
    ColumnKey key;
    uint64_t host_bytes, device_bytes;
    uint32_t dictionary_size;
} ColumnReport;

typedef struct MessageCursor {
    char *next;
    size_t left;
} MessageCursor;

static inline size_t padded_size(size_t size) {
    return round_up(size, 8);
}

/* The next `size` bytes, or NULL if there are fewer. */
static inline void *message_take(MessageCursor *cursor, size_t size) {
    char *start = cursor->next;

    if (size > cursor->left)
        return NULL;
    size = LESSER(padded_size(size), cursor->left);
    cursor->next += size;
    cursor->left -= size;
    return start;
}

static inline uint32_t map_page_count(uint32_t block_count) {
    return (uint32_t)divide_up(block_count, MAP_PAGE_BLOCKS);
}

/* The end of the segment that starts at `first_block`, were the table long enough. */
static inline uint32_t segment_end(uint32_t first_block, uint32_t segment_blocks) {
    size_t page_end = round_up((size_t)first_block + 1, MAP_PAGE_BLOCKS);
    return (uint32_t)LESSER(LESSER((size_t)first_block + segment_blocks, page_end), UINT32_MAX);
}

static inline uint8_t code_width(uint64_t greatest) {
    int bits = bit_length(greatest);
    return bits == 0 ? 0 : bits <= 8 ? 1 : bits <= 16 ? 2 : bits <= 32 ? 4 : 8;
}

static inline size_t codes_size(uint32_t rows, uint8_t width) {
    return round_up(rows, 64) * width;
}

/* Runs a statement with `Code` as the unsigned type of this width, unless that is 0. */
#define WIDTH_CASE(Type, ...) \
    case sizeof(Type): {      \
        typedef Type Code;    \
        __VA_ARGS__;          \
    } break;
#define WITH_CODE_TYPE(width, ...)        \
    switch (width) {                      \
        WIDTH_CASE(uint8_t, __VA_ARGS__)  \
        WIDTH_CASE(uint16_t, __VA_ARGS__) \
        WIDTH_CASE(uint32_t, __VA_ARGS__) \
        WIDTH_CASE(uint64_t, __VA_ARGS__) \
    default:                              \
        break;                            \
    }

/* Multiplies by 10^digits. Returns false on overflow. */
static inline bool shift_decimal(int64_t *value, int digits) {
    for (; digits > 0; digits--)
        if (__builtin_mul_overflow(*value, 10, value))
            return false;
    return true;
}

static inline uint64_t fold_product(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* With a known seed, anyone could store values that all collide. */
static inline uint64_t entry_hash(uint64_t seed, const uint8_t *bytes, size_t size) {
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (size + 1) * odd ^ seed, word = 0;

    if (size >= 8) {
        for (size_t at = 0; at + 8 < size; at += 8) {
            memcpy(&word, bytes + at, 8);
            hash = fold_product(hash ^ word, odd);
        }
        memcpy(&word, bytes + size - 8, 8);
    } else if (size >= 4) {
        uint32_t head, tail;
        memcpy(&head, bytes, 4);
        memcpy(&tail, bytes + size - 4, 4);
        word = (uint64_t)head << 32 | tail;
    } else if (size > 0) {
        word = bytes[0] | bytes[size / 2] << 8 | bytes[size - 1] << 16;
    }
    return fold_product(fold_product(hash ^ word, odd), odd);
}
