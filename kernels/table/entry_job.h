/* A job of one of the SQL functions, for each array or bytea in a dictionary. */
#pragma once

#include "kernels/job.h"
#include "kernels/table/source.h"

/* The other results are a subscript, a count, an integer sum, or a float sum in ordered form. */
#define ENTRY_FAILS INT64_MIN /* the function raises an error, or its result does not fit */
#define ENTRY_NULL (INT64_MIN + 1)

typedef struct EntryJob {
    Job job; /* JOB_EXTREME, JOB_RANGE_COUNT, JOB_SUM or JOB_CRC_COUNT */
    ElementType type;
    bool needs_whole_records;
} EntryJob;

/* An array as PostgreSQL stores it: its values leave the NULLs out. */
typedef struct Entry {
    Column values;
    const uint8_t *present; /* a bit for each element; NULL if all are */
    int32_t lower_bound;
    bool fails;
} Entry;

/* Entries follow one another, so they are aligned only as far as their sizes are. */
SHARED_INLINE int32_t entry_word(const uint8_t *bytes, int word) {
    const StoredInt16 *halves = (const StoredInt16 *)bytes + 2 * word;
    return (int32_t)((uint16_t)halves[0] | (uint32_t)(uint16_t)halves[1] << 16);
}

SHARED_INLINE Entry open_entry(const EntryJob *job, const DictionaryPage *page, uint32_t index) {
    enum { DIMENSIONS, DATA_OFFSET, LOWER_BOUND = 4, HEAD_SIZE = 20, LENGTH_WORD_SIZE = 4 };
    const uint8_t *bytes = page->bytes + page->offsets[index];
    uint32_t size = page->offsets[index + 1] - page->offsets[index];
    Entry entry = {{bytes, NULL, size, job->type}};

    if (job->job.kind == JOB_CRC_COUNT) {
        entry.fails = job->needs_whole_records && size % job->job.crc.search.record_size != 0;
        return entry;
    }
    entry.values.count = 0;
    entry.fails = page->offsets[index] % LESSER(GREATER(element_size(job->type), 2), 4) != 0;
    if (entry.fails || size < HEAD_SIZE)
        return entry;

    uint32_t data_offset = (uint32_t)entry_word(bytes, DATA_OFFSET);
    uint32_t start = data_offset ? data_offset - LENGTH_WORD_SIZE : (uint32_t)HEAD_SIZE;
    entry.fails = entry_word(bytes, DIMENSIONS) != 1 || start > size || start % 4 != 0;
    entry.present = data_offset ? bytes + HEAD_SIZE : NULL;
    entry.lower_bound = entry_word(bytes, LOWER_BOUND);
    entry.values.values = bytes + start;
    entry.values.count =
        entry.fails ? 0 : (size - start) >> (bit_length(element_size(job->type)) - 1);
    return entry;
}

SHARED_INLINE int64_t entry_subscript(const Entry *entry, uint32_t position) {
    uint32_t element = entry->present ? 0 : position;

    if (position == NO_POSITION)
        return ENTRY_NULL;
    for (; entry->present && entry->present + element / 8 < (const uint8_t *)entry->values.values;
         element++)
        if (entry->present[element / 8] >> element % 8 & 1 && position-- == 0)
            break;
    return (int64_t)entry->lower_bound + element;
}

/* A float sum must be rounded, or else need its spills. */
SHARED_INLINE int64_t entry_sum(const Entry *entry, const Sum *sum) {
    if (entry->values.count == 0)
        return ENTRY_NULL;
    if (element_is_float(entry->values.type))
        return sum->flags ? ENTRY_FAILS : float64_to_ordered(sum->pair.high);

    int64_t high = sum->limbs.high + (sum->limbs.low >> 32);
    return high > INT32_MIN && high <= INT32_MAX
               ? high * (INT64_C(1) << 32) + (uint32_t)sum->limbs.low
               : ENTRY_FAILS;
}
