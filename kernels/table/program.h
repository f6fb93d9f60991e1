/*
 * A stage: one fused pass of a program over a table's segments, or over the groups that the stage
 * before it made. It ends in a sink, which is a table of 64-bit words that starts out as zeros.
 */
#pragma once

#include "kernels/primitives.h"
#include "kernels/table/operations.h"

#define MAX_INSTRUCTIONS 8192
#define MAX_REGISTERS 512
#define MAX_SINK_WORDS 512
#define MAX_SINK_SLOTS ((uint32_t)INT32_MAX)
#define NO_REGISTER UINT16_MAX

typedef enum OperandKind {
    OPERAND_CONSTANT,
    OPERAND_REGISTER,
    OPERAND_PREVIOUS, /* only first: the latest result, which then needs no register */
} OperandKind;

typedef struct Instruction {
    uint8_t opcode;
    uint8_t kinds[3];
    uint16_t target; /* a register, or NO_REGISTER */
    uint16_t index;
    int64_t operands[3];
} Instruction;

typedef struct LookupTable {
    const void *entries;
    uint32_t count;                      /* at least 1 */
    uint32_t bits;                       /* of an entry: 1, 32 or 64 */
    const struct TextFunction *function; /* for OP_TEXT: the entries are a dictionary's pages */
} LookupTable;

SHARED_INLINE size_t lookup_table_size(uint32_t count, uint32_t bits) {
    return divide_up((size_t)count * bits, 64) * sizeof(uint64_t);
}

typedef enum SinkKind {
    SINK_DENSE, /* a group's key is its slot */
    SINK_HASH,  /* a group starts with its key's words, none of which is 0 */
    SINK_ROWS,  /* rows are appended, in no order */
} SinkKind;

typedef struct SinkShape {
    SinkKind kind;
    uint32_t slots;
    uint32_t words;     /* in a slot */
    uint32_t key_words; /* of those: a hash table's key, or what rows are sorted by */
    uint64_t keeps_greater[MAX_SINK_WORDS / 64]; /* unsigned, by word; the other words add up */
} SinkShape;

/* It stands just before the sink's words, and fills a cache line so that they are aligned. */
typedef struct SinkStatus {
    uint32_t failed;
    uint32_t is_full; /* a hash table was */
    uint64_t count;   /* of rows, also those that did not fit */
    uint64_t padding[6];
} SinkStatus;

typedef struct GroupTable {
    const uint64_t *words;
    uint32_t slots, words_per_slot;
} GroupTable;

struct Program {
    const Instruction *code;      /* in the engine's memory, like all below */
    const Instruction *host_code; /* the same, in host memory */
    const LookupTable *tables;
    uint32_t length, registers;
    GroupTable input; /* `words` is NULL when the stage reads a table */
    SinkShape sink;
    SinkStatus *status;
    uint32_t column_count; /* that the code reads */
    uint8_t columns[MAX_SCAN_COLUMNS];
};

SHARED_INLINE uint64_t *sink_words(SinkStatus *status) {
    return (uint64_t *)(status + 1);
}

SHARED_INLINE size_t sink_size(const SinkShape *sink) {
    return sizeof(SinkStatus) + sizeof(uint64_t) * sink->slots * sink->words;
}

SHARED_INLINE bool has_one_group(const SinkShape *sink) {
    return sink->kind == SINK_DENSE && sink->slots == 1;
}

SHARED_INLINE bool sink_keeps_greater(const SinkShape *sink, uint32_t word) {
    return sink->keeps_greater[word / 64] >> word % 64 & 1;
}

SHARED_INLINE uint64_t combine_words(bool keeps_greater, uint64_t a, uint64_t b) {
    return keeps_greater ? GREATER(a, b) : a + b;
}

SHARED_INLINE uint32_t table_place(const LookupTable *table, int64_t place) {
    return (uint64_t)place < table->count ? (uint32_t)place : table->count - 1;
}

SHARED_INLINE int64_t table_lookup(const LookupTable *table, int64_t place) {
    uint32_t at = table_place(table, place);

    if (table->bits == 1)
        return ((const uint32_t *)table->entries)[at / 32] >> at % 32 & 1;
    return table->bits == 32 ? ((const int32_t *)table->entries)[at]
                             : ((const int64_t *)table->entries)[at];
}

/* A search starts at 0 and adds each stride that reaches an entry. Many rows can go in step. */
// NOLINTBEGIN(bugprone-macro-parentheses): `stride` is a name to declare
#define FOR_EACH_STRIDE(stride, table) \
    for (uint32_t left = (table)->count + 1, stride; (stride = left / 2) > 0; left -= stride)
// NOLINTEND(bugprone-macro-parentheses)

SHARED_INLINE uint32_t search_step(const LookupTable *table, uint32_t reached, uint32_t stride,
                                   int64_t value) {
    return reached +
           (((const int64_t *)table->entries)[reached + stride - 1] <= value ? stride : 0);
}

SHARED_INLINE int64_t table_search(const LookupTable *table, int64_t value) {
    uint32_t reached = 0;

    FOR_EACH_STRIDE (stride, table)
        reached = search_step(table, reached, stride, value);
    return reached;
}

SHARED_INLINE int64_t power_of_ten(int exponent) {
    int64_t power = 1;
    for (int digit = 0; digit < LESSER(exponent, MAX_DECIMAL_SCALE); digit++)
        power *= 10;
    return power;
}

#define LOCATION_OFFSET_BITS 16

SHARED_INLINE int64_t location_block(const Chunk *chunk, uint32_t code) {
    return chunk->min + code / chunk->stride;
}

SHARED_INLINE int64_t decode_location(const Chunk *chunk, uint32_t code) {
    return location_block(chunk, code) << LOCATION_OFFSET_BITS | code % chunk->stride;
}

SHARED_INLINE bool location_is_served(const Source *source, const Chunk *chunk, uint32_t code) {
    int64_t block = location_block(chunk, code);
    return source->served_blocks[block / 64] >> block % 64 & 1;
}

SHARED_INLINE uint32_t source_rows(const Source *source, uint32_t segment) {
    if (source->uses && source->uses[segment] == SEGMENT_UNUSED)
        return 0;
    return source->rows ? LESSER(source->rows[segment], source->max_rows) : source->max_rows;
}

SHARED_INLINE bool source_is_partial(const Source *source, uint32_t segment) {
    return source->uses && source->uses[segment] == SEGMENT_PARTIAL;
}

/* The codes that an OP_FILTER_RANGE passes: those at most `span` above `first`, with wrapping. */
typedef struct CodeRange {
    uint64_t first, span;
    bool is_empty, is_all;
} CodeRange;

SHARED_INLINE CodeRange code_range(const Instruction *filter, const Chunk *chunk) {
    int64_t low = GREATER(filter->operands[0], chunk->min);
    int64_t high = LESSER(filter->operands[1], chunk->max);
    CodeRange range = {(uint64_t)low - (uint64_t)chunk->min, (uint64_t)high - (uint64_t)low,
                       low > high, low == chunk->min && high == chunk->max};
    CodeRange others = {range.first + range.span + 1, ~range.span - 1, range.is_all,
                        range.is_empty};
    return filter->operands[2] ? others : range;
}

/* Whether the filters at the program's start rule out a whole segment. */
SHARED_INLINE bool segment_is_excluded(const Program *program, const Chunk *chunks) {
    for (uint32_t at = 0; at < program->length && program->code[at].opcode == OP_FILTER_RANGE; at++)
        if (code_range(&program->code[at], &chunks[program->code[at].index]).is_empty)
            return true;
    return false;
}

/* Whether the code stays within its registers, tables, columns and sink. */
C_LINKAGE bool program_is_sound(const Program *program, const LookupTable *host_tables,
                                uint32_t table_count, uint32_t scan_columns);
