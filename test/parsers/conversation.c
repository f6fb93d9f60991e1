/* Sound conversations for the engine's fuzzer to start from. */
#include "test/parsers/conversation.h"

#include "src/protocol/cache.h"
#include "src/protocol/requests.h"
#include "src/protocol/stages.h"

#define ROWS 40
#define STAMP 100

enum { NUMBERS = 1, TEXTS, COLUMN_COUNT };

static Conversation *current;
static size_t step_start;
static Flaw wanted_flaw;

static void append(const void *data, size_t size) {
    memcpy(current->bytes + current->size, data, size);
    current->size += size;
}

static void begin_step(StepKind kind) {
    if (current->size > 0)
        append(DIVIDER, DIVIDER_SIZE);
    append(&(uint8_t){kind}, 1);
    step_start = current->size;
}

static void put(const void *data, size_t size) {
    append(data, size);
    current->size = step_start + padded_size(current->size - step_start);
}

#define PUT(Type, ...) put(&(Type){__VA_ARGS__}, sizeof(Type))
#define PUT_ARRAY(Type, ...) put((Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__}))

static void put_request(Request request) {
    size_t size = sizeof request;

    while (size > 0 && ((const char *)&request)[size - 1] == 0)
        size--;
    begin_step(STEP_REQUEST);
    append(&request, size);
}

static void put_bytes(size_t size, int modulus) {
    for (size_t at = 0; at < size; at++)
        append(&(uint8_t){at < ROWS ? at % modulus : 0}, 1);
}

static void upload(uint32_t input, ColumnShape shape) {
    put_request((Request){REQUEST_UPLOAD, .upload = {input, shape, {{input + 1}}}});
    begin_step(STEP_STAGING);
    put_bytes(shape_values_size(shape), 7);
    if (shape.has_nulls)
        PUT(uint64_t, 0xfd);
    put_request((Request){REQUEST_SLICE, .slice = {0, (uint32_t)shape_size(shape)}});
}

static Job job_of_kind(JobKind kind) {
    Job job = {kind, true};

    if (kind == JOB_CRC_COUNT || kind == JOB_CRC_FILTER)
        job.crc.search = (CrcSearch){{.poly = 7, .size = 1}, .record_size = 4, .stride = 1};
    else if (kind == JOB_RANGE_COUNT || kind == JOB_RANGE_FILTER)
        job.range.keys.high = 1000;
    else if (kind == JOB_BEST)
        job.order.limit = 3;
    return job;
}

static void run_job(JobKind kind, bool has_nulls) {
    bool takes_bytes = kind >= JOB_ENUMERATE && kind <= JOB_CRC_FILTER;
    ElementType type = takes_bytes ? ELEMENT_BYTE : has_nulls ? ELEMENT_FLOAT32 : ELEMENT_INT16;
    ColumnShape shape = {type, ROWS, has_nulls};
    int input_count = kind >= JOB_GROUP_BY ? 2 : 1;
    Request run = {REQUEST_RUN,
                   .run = {job_of_kind(kind), input_count, {shape, shape}, {{{1}}, {{2}}}}};

    for (int input = 0; input < input_count; input++)
        upload(input, shape);
    put_request(run);
    put_request((Request){REQUEST_DESCRIBE, .describe = {{1}}});
    put_request(run);
}

/* The table has two blocks. */
static void open_scan(Purpose purpose, uint64_t stamp, uint64_t visible) {
    begin_step(STEP_CACHE);
    PUT(OpenMessage, CACHE_OPEN, purpose, .table = {1, 2, 3, 4}, .position = {stamp + 1, 1},
        .block_count = 2, .column_count = COLUMN_COUNT, .segment_blocks = 2);
    PUT_ARRAY(ColumnKey, {LOCATION_COLUMN}, {NUMBERS, ENCODING_FLOAT32},
              {TEXTS, ENCODING_DICTIONARY});
    PUT_ARRAY(uint64_t, stamp, visible);
}

/* A text, and an array of one int. */
static void put_entries(void) {
    PUT_ARRAY(uint32_t, 0, 4, 28);
    PUT_ARRAY(uint32_t, 0x622f2f61, 1, 0, 23, 1, 1, 42);
}

static void add_segment(bool is_load) {
    begin_step(STEP_CACHE);
    PUT(SegmentMessage, CACHE_ADD_SEGMENT, .rows = ROWS, .block_count = 2, .total_blocks = 2);
    if (is_load)
        PUT_ARRAY(BlockLsn, {50, 0}, {60, 1});
    PUT(ChunkHeader, {wanted_flaw == FLAW_BLOCK_OUTSIDE_SEGMENT ? 64 : 0, 1},
        .stride = wanted_flaw == FLAW_ZERO_STRIDE ? 0 : ROWS / 2, .width = 1, .has_values = true);
    put_bytes(codes_size(ROWS, 1), ROWS);
    PUT(ChunkHeader, {10, 16 + is_load, .has_nulls = true}, .width = 1, .has_values = true);
    put_bytes(codes_size(ROWS, 1), 7);
    PUT(uint64_t, 1);
    PUT(ChunkHeader, {0, 1, .alphabet = is_load ? ALPHABET_ANY : ALPHABET_ASCII}, .entry_count = 2,
        .width = 1, .has_values = true);
    put_bytes(codes_size(ROWS, 1), 2);
    put_entries();
}

static void tell_scan(CacheMessageKind kind, uint32_t count) {
    begin_step(STEP_CACHE);
    PUT(ScanMessage, kind, TEXTS, count);
}

/* A scan with a stale stamp, a segment that is served in part, and another from the heap. */
static void prepare_scan(void) {
    open_scan(PURPOSE_LOAD, STAMP, 3);
    add_segment(true);
    tell_scan(CACHE_CLOSE, 0);
    open_scan(PURPOSE_QUERY, 2 * STAMP, 1);
    tell_scan(CACHE_RENEW, 1);
    PUT(BlockLsn, 50, 0);
    add_segment(false);
    tell_scan(CACHE_FINISH, 0);
}

static void use_catalogue(void) {
    tell_scan(CACHE_FIND_CODES, 2);
    put_entries();
    tell_scan(CACHE_FETCH_VALUES, 2);
    PUT_ARRAY(uint32_t, 1, 0);
    open_scan(PURPOSE_DEMAND, 2 * STAMP, 3);
    for (CacheMessageKind kind = CACHE_NOTE_SHORTAGE; kind >= CACHE_LIST; kind--) {
        begin_step(STEP_CACHE);
        PUT(TableMessage, kind, 1, 2);
    }
    put_request((Request){REQUEST_REPORT});
}

#define ON_LATEST(opcode, index)                          \
    {                                                     \
        opcode, {OPERAND_PREVIOUS}, NO_REGISTER, index, { \
            0, 1                                          \
        }                                                 \
    }

static void run_stage(SinkKind sink, TableKind table, const void *contents) {
    const Instruction code[] = {{OP_FILTER_RANGE, {0}, NO_REGISTER, NUMBERS, {0, 15}},
                                {OP_LOAD_LOCATION, {0}, 1},
                                {OP_LOAD_NULL, {0}, 1, NUMBERS},
                                ON_LATEST(OP_FAIL_IF, 0),
                                {OP_LOAD, {0}, 1, TEXTS},
                                ON_LATEST(OP_LOOKUP, 0),
                                {OP_OR, {OPERAND_PREVIOUS}, 0, 0, {0, 1}},
                                ON_LATEST(OP_FIND_TARGET, 0),
                                {OP_WRITE, {OPERAND_REGISTER}, NO_REGISTER, 1, {1}}};

    begin_step(STEP_STAGES);
    PUT(StageHeader, .length = sizeof code / sizeof *code, .registers = 2, .table_count = 1,
        .sink = {sink, .slots = 4, .words = 2, .key_words = 1}, .keeps_groups = sink == SINK_HASH);
    put(code, sizeof code);
    PUT(TableSpec, table, .count = 2, .column = TEXTS,
        .offset = sizeof(StageHeader) + sizeof code + sizeof(TableSpec));
    put(contents, table_contents_size(table, 2));
}

static void run_stage_on_groups(void) {
    begin_step(STEP_STAGES);
    PUT(StageHeader, .length = 4, .input_words = 2, .kept_at = true,
        .sink = {SINK_ROWS, .slots = 1, .words = 1, .key_words = 1});
    PUT_ARRAY(Instruction, {OP_LOAD_WORD, {0}, NO_REGISTER}, ON_LATEST(OP_FILTER, 0),
              {OP_FIND_TARGET, {0}, NO_REGISTER}, {OP_WRITE, {0}, NO_REGISTER});
}

static bool query_table(int number) {
    static const JobKind jobs[] = {JOB_EXTREME, JOB_RANGE_COUNT, JOB_SUM, JOB_CRC_COUNT};

    prepare_scan();
    if (number == 0) {
        use_catalogue();
    } else if (number == 1) {
        run_stage(SINK_HASH, TABLE_OF_ENTRIES, (int64_t[]){3, 4});
        run_stage_on_groups();
    } else if ((number -= 2) <= TEXT_ORDER) {
        run_stage(SINK_DENSE, TABLE_OF_TEXT,
                  &(TextFunction){number, .steps = 1, .reached_by['a'] = 2, .stay_on_any = 3,
                                  .literal_length = 1, .literal = "/", .skipped_units = 1,
                                  .taken_units = 1});
    } else if ((size_t)(number -= TEXT_ORDER + 1) < sizeof jobs / sizeof *jobs) {
        run_stage(SINK_ROWS, TABLE_OF_JOB,
                  &(EntryJob){job_of_kind(jobs[number]),
                              jobs[number] == JOB_CRC_COUNT ? ELEMENT_BYTE : ELEMENT_INT32});
    } else {
        return false;
    }
    return true;
}

/* It reads the last of more columns than a stage can have. */
static void read_wide_scan(void) {
    enum { WIDTH = MAX_SCAN_COLUMNS + 1 };

    begin_step(STEP_CACHE);
    PUT(OpenMessage, CACHE_OPEN, PURPOSE_HEAP_QUERY, .column_count = WIDTH, .segment_blocks = 1);
    for (int column = 0; column < WIDTH; column++)
        PUT(ColumnKey, (int16_t)column);
    begin_step(STEP_STAGES);
    PUT(StageHeader, .length = 1, .sink = {SINK_DENSE, .slots = 1, .words = 1});
    PUT(Instruction, OP_LOAD, {0}, NO_REGISTER, WIDTH - 1);
}

void make_flawed_conversation(Flaw flaw, Conversation *conversation) {
    Request request = {REQUEST_UPLOAD};

    *(current = conversation) = (Conversation){0};
    wanted_flaw = flaw;
    if (flaw == FLAW_TOO_MANY_COLUMNS) {
        read_wide_scan();
    } else if (flaw == FLAW_FLAG_ABOVE_ONE) {
        memset(&request.upload.shape.has_nulls, 2, 1);
        put_request(request);
    } else {
        open_scan(PURPOSE_LOAD, STAMP, 3);
        add_segment(true);
    }
    wanted_flaw = FLAW_NONE;
}

bool make_conversation(int number, Conversation *conversation) {
    *(current = conversation) = (Conversation){0};
    if (number >= 2 * JOB_KIND_COUNT)
        return query_table(number - 2 * JOB_KIND_COUNT);
    run_job(number / 2, number % 2);
    return true;
}
