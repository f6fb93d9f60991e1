/* Interprets a program over one tile. Each loop takes 64 rows, and skips them if none is live. */
#include "kernels/cpu/tile.h"
#include "kernels/cpu/vector_masks.h"

#define FOR_EACH_LIVE_WORD(tile)                     \
    for (size_t word = 0; word < TILE_WORDS; word++) \
        if ((tile)->live[word])

/* The statement may write to a register that it reads, at the same row. */
#define FOR_LIVE_ROWS(tile, ...)                                                        \
    FOR_EACH_LIVE_WORD(tile) {                                                          \
        _Pragma("omp simd") for (size_t row = 64 * word; row < 64 * word + 64; row++) { \
            __VA_ARGS__;                                                                \
        }                                                                               \
    }

#define KEEP_ROWS_WHERE(tile, condition)            \
    FOR_EACH_LIVE_WORD(tile) {                      \
        uint8_t flags[64];                          \
        for (size_t bit = 0; bit < 64; bit++) {     \
            size_t row = 64 * word + bit;           \
            flags[bit] = (condition) ? 255 : 0;     \
        }                                           \
        (tile)->live[word] &= flags_to_mask(flags); \
    }

/* Runs the statement with `codes` at the tile's first row, and `Code` as their type. */
#define CODES_CASE(Type, tile, chunk, ...)                                    \
    case sizeof(Type): {                                                      \
        typedef Type Code;                                                    \
        const Code *codes = (const Code *)(chunk)->codes + (tile)->first_row; \
        __VA_ARGS__;                                                          \
    } break;
#define WITH_CODES(tile, chunk, ...)                   \
    switch ((chunk)->width) {                          \
        CODES_CASE(uint8_t, tile, chunk, __VA_ARGS__)  \
        CODES_CASE(uint16_t, tile, chunk, __VA_ARGS__) \
        CODES_CASE(uint32_t, tile, chunk, __VA_ARGS__) \
        CODES_CASE(uint64_t, tile, chunk, __VA_ARGS__) \
    }

static void fill(const Tile *tile, int64_t *out, int64_t value) {
    FOR_LIVE_ROWS(tile, out[row] = value);
}

static const int64_t *operand(Tile *tile, const Instruction *instruction, int which,
                              const int64_t *previous) {
    if (instruction->kinds[which] == OPERAND_PREVIOUS)
        return previous;
    if (instruction->kinds[which] == OPERAND_REGISTER)
        return tile->registers[instruction->operands[which]];

    int64_t *spare = tile->registers[tile->program->registers + 1 + which];
    fill(tile, spare, instruction->operands[which]);
    return spare;
}

#define WITH_CONSTANTS_CASE(name, operands, result)                               \
    case OP_##name:                                                               \
        FOR_LIVE_ROWS(tile, out[row] = apply_operation(OP_##name, a[row], b, c)); \
        break;

static void apply_with_constants(const Tile *tile, int opcode, int64_t *out, const int64_t *a,
                                 int64_t b, int64_t c) {
    switch (opcode) { FOR_EACH_PURE_OPERATION(WITH_CONSTANTS_CASE) }
}

#define WITH_REGISTERS_CASE(name, operands, result)                                         \
    case OP_##name:                                                                         \
        FOR_LIVE_ROWS(tile, out[row] = apply_operation(OP_##name, a[row], b[row], c[row])); \
        break;

static void apply_with_registers(const Tile *tile, int opcode, int64_t *out, const int64_t *a,
                                 const int64_t *b, const int64_t *c) {
    switch (opcode) { FOR_EACH_PURE_OPERATION(WITH_REGISTERS_CASE) }
}

static void apply(Tile *tile, const Instruction *instruction, int64_t *out,
                  const int64_t *previous) {
    const int64_t *a = operand(tile, instruction, 0, previous);

    if (instruction->kinds[1] == OPERAND_CONSTANT && instruction->kinds[2] == OPERAND_CONSTANT) {
        apply_with_constants(tile, instruction->opcode, out, a, instruction->operands[1],
                             instruction->operands[2]);
        return;
    }
    apply_with_registers(tile, instruction->opcode, out, a, operand(tile, instruction, 1, previous),
                         opcode_operand_count(instruction->opcode) == 3
                             ? operand(tile, instruction, 2, previous)
                             : a);
}

static void load_codes(const Tile *tile, const Chunk *chunk, int64_t *out, int64_t base) {
    if (chunk->width == 0)
        fill(tile, out, base);
    WITH_CODES(tile, chunk, FOR_LIVE_ROWS(tile, out[row] = WRAPPING(base, +, codes[row])));
}

static uint64_t null_word(const Tile *tile, const Chunk *chunk, size_t word) {
    return chunk->nulls ? ((const uint64_t *)chunk->nulls)[tile->first_row / 64 + word] : 0;
}

static void filter_range(Tile *tile, const Instruction *instruction) {
    const Chunk *chunk = &tile->chunks[instruction->index];
    CodeRange range = code_range(instruction, chunk);

    FOR_EACH_LIVE_WORD(tile) {
        tile->live[word] &= range.is_empty ? 0 : ~null_word(tile, chunk, word);
    }
    if (!range.is_all)
        WITH_CODES(
            tile, chunk,
            KEEP_ROWS_WHERE(tile, (Code)(codes[row] - (Code)range.first) <= (Code)range.span));
}

static bool any_live(const Tile *tile) {
    uint64_t any = 0;
    for (size_t word = 0; word < TILE_WORDS; word++)
        any |= tile->live[word];
    return any != 0;
}

static void fail_if(Tile *tile, const int64_t *a) {
    uint64_t before[TILE_WORDS];

    memcpy(before, tile->live, sizeof before);
    KEEP_ROWS_WHERE(tile, a[row] == 0);
    if (memcmp(before, tile->live, sizeof before) != 0)
        __atomic_store_n(&tile->program->status->failed, true, __ATOMIC_RELAXED);
}

/* For a sink of one slot. */
SHARED_INLINE uint64_t reduce_live(const Tile *tile, bool keeps_greater, const int64_t *a) {
    uint64_t total = 0;

    FOR_EACH_LIVE_WORD(tile) {
        uint64_t live = tile->live[word];
        for (size_t bit = 0; bit < 64; bit++)
            total = combine_words(keeps_greater, total, a[64 * word + bit] & -(live >> bit & 1));
    }
    return total;
}

static void write_word(Tile *tile, uint32_t word, const int64_t *a) {
    uint64_t *only = &tile->groups.words[word];

    if (!has_one_group(&tile->program->sink))
        tile_write(tile, word, a);
    else if (sink_keeps_greater(&tile->program->sink, word))
        *only = combine_words(true, *only, reduce_live(tile, true, a));
    else
        *only += reduce_live(tile, false, a);
}

static void look_up(const Tile *tile, const Instruction *instruction, int64_t *out,
                    const int64_t *a) {
    const LookupTable table = tile->program->tables[instruction->index];

    if (instruction->opcode == OP_SEARCH) {
        uint32_t reached[TILE_ROWS] = {0};
        FOR_EACH_STRIDE (stride, &table) {
            FOR_LIVE_ROWS(tile, reached[row] = search_step(&table, reached[row], stride, a[row]));
        }
        FOR_LIVE_ROWS(tile, out[row] = reached[row]);
    } else {
        FOR_LIVE_ROWS(tile, out[row] = table_lookup(&table, a[row]));
    }
}

static void load(const Tile *tile, const Instruction *instruction, int64_t *out) {
    const Chunk *chunk = &tile->chunks[instruction->index % MAX_SCAN_COLUMNS];
    const GroupTable input = tile->program->input;
    const int64_t first = tile->first_row + ((int64_t)tile->segment << 32);

    switch (instruction->opcode) {
    case OP_LOAD:
        load_codes(tile, chunk, out, chunk->min);
        if (instruction->operands[0] > chunk->scale)
            apply_with_constants(tile, OP_MULTIPLY, out, out,
                                 power_of_ten((int)instruction->operands[0] - chunk->scale), 0);
        break;
    case OP_LOAD_NULL:
        FOR_EACH_LIVE_WORD(tile) {
            uint64_t nulls = null_word(tile, chunk, word);
            for (size_t bit = 0; bit < 64; bit++)
                out[64 * word + bit] = (int64_t)(nulls >> bit & 1);
        }
        break;
    case OP_LOAD_LOCATION:
        load_codes(tile, chunk, out, 0);
        FOR_LIVE_ROWS(tile, out[row] = decode_location(chunk, (uint32_t)out[row]));
        break;
    case OP_LOAD_WORD:
        for (size_t row = 0; row < tile->rows; row++)
            out[row] =
                (int64_t)input.words[(first + row) * input.words_per_slot + instruction->index];
        break;
    default:
        FOR_LIVE_ROWS(tile, out[row] = first + (int64_t)row);
    }
}

static void keep_served_rows(Tile *tile, int64_t *codes) {
    const Chunk *locations = &tile->chunks[LOCATION_COLUMN];

    load_codes(tile, locations, codes, 0);
    KEEP_ROWS_WHERE(tile, row < tile->rows &&
                              location_is_served(tile->source, locations, (uint32_t)codes[row]));
}

void JOIN(LOOPS, _run_tile)(Tile *tile) {
    const Program *program = tile->program;
    int64_t *unnamed = tile->registers[program->registers];
    const int64_t *previous = unnamed;

    for (size_t word = 0; word < TILE_WORDS; word++)
        tile->live[word] = tile->rows > 64 * word ? low_bits(tile->rows - 64 * word) : 0;
    if (source_is_partial(tile->source, tile->segment))
        keep_served_rows(tile, unnamed);

    for (uint32_t at = 0; at < program->length && any_live(tile); at++) {
        const Instruction *instruction = &program->code[at];
        int64_t *out =
            instruction->target == NO_REGISTER ? unnamed : tile->registers[instruction->target];

        switch (instruction->opcode) {
        case OP_LOAD:
        case OP_LOAD_NULL:
        case OP_LOAD_LOCATION:
        case OP_LOAD_WORD:
        case OP_ROW_NUMBER:
            load(tile, instruction, out);
            break;
        case OP_LOOKUP:
        case OP_SEARCH:
            look_up(tile, instruction, out, operand(tile, instruction, 0, previous));
            break;
        case OP_TEXT:
            tile_evaluate_text(tile, &program->tables[instruction->index], out,
                               operand(tile, instruction, 0, previous));
            break;
        case OP_FILTER: {
            const int64_t *a = operand(tile, instruction, 0, previous);
            KEEP_ROWS_WHERE(tile, a[row] != 0);
        } break;
        case OP_FILTER_RANGE:
            filter_range(tile, instruction);
            break;
        case OP_FAIL_IF:
            fail_if(tile, operand(tile, instruction, 0, previous));
            break;
        case OP_FIND_TARGET:
            if (!has_one_group(&program->sink))
                tile_find_targets(tile, operand(tile, instruction, 0, previous));
            break;
        case OP_WRITE:
            write_word(tile, instruction->index, operand(tile, instruction, 0, previous));
            break;
        default:
            apply(tile, instruction, out, previous);
        }
        previous = out;
    }
}
