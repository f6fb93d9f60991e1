#include "src/engine/stages.h"

#include "src/engine/scan.h"
#include "src/protocol/stages.h"

typedef struct Stage {
    Session *session;
    Workspace *workspace;
    Scan *scan;
    StageHeader header;
    Program program;
    Source sources[SCAN_MAX_SOURCES];
    int source_count;
} Stage;

static const void *message_part(const Stage *stage, Part message, uint64_t offset, size_t size) {
    require(stage->session,
            offset % 8 == 0 && offset <= message.size && size <= message.size - offset);
    return (const char *)message.data + offset;
}

static void *send_copy(Workspace *workspace, const void *source, size_t size) {
    void *copy = workspace->allocate(workspace, size);
    workspace->primitives->send(workspace, copy, source, size);
    return copy;
}

static bool text_function_is_sound(const TextFunction *function) {
    return (unsigned)function->kind <= TEXT_ORDER && flag_is_sound(&function->is_utf8) &&
           flag_is_sound(&function->ignores_case) && function->steps <= MAX_PATTERN_STEPS &&
           (function->prefix_length <= MAX_PREFIX_LENGTH ||
            function->skipped_units == function->prefix_length) &&
           function->literal_length <= MAX_PATTERN_STEPS &&
           (function->literal_length == 0 || function->taken_units <= 1);
}

static bool entry_job_is_sound(const EntryJob *job) {
    JobKind kind = job->job.kind;
    bool is_on_arrays = kind == JOB_EXTREME || kind == JOB_RANGE_COUNT || kind == JOB_SUM;

    return (unsigned)job->type < ELEMENT_TYPE_COUNT && flag_is_sound(&job->needs_whole_records) &&
           (is_on_arrays ? job->type != ELEMENT_BYTE : kind == JOB_CRC_COUNT) &&
           job_is_sound(&job->job, &(Column){.type = job->type}, 1);
}

static const void *read_kept(const Stage *stage, const Buffer *kept, size_t size) {
    require(stage->session,
            kept && kept->place == stage->session->scratch.place && kept->size >= size);
    return kept->data;
}

static void map_dictionary(const Stage *stage, TableSpec spec, const void *function,
                           Buffer **kept) {
    Scratch *scratch = &stage->session->scratch;
    const Primitives *primitives = stage->workspace->primitives;
    const DictionaryPage *pages =
        scan_dictionary(stage->session, stage->scan, spec.column, spec.count);
    void *results = spec.kind == TABLE_OF_JOB
                        ? primitives->map_job(stage->workspace, function, pages, spec.count)
                        : primitives->map_text(stage->workspace, function, pages, spec.count);

    /* This stage may read the one that goes. */
    if (*kept)
        scratch_attach(scratch, *kept);
    *kept = scratch_detach(scratch, results);
}

static LookupTable make_table(const Stage *stage, Part message, const char *sent, TableSpec spec) {
    const void *contents =
        message_part(stage, message, spec.offset, table_contents_size(spec.kind, spec.count));

    require(stage->session, spec.count > 0 && (unsigned)spec.kind <= TABLE_ON_DEMAND &&
                                spec.column < scan_column_count(stage->scan) &&
                                spec.kept_at < KEPT_LOOKUP_TABLES && flag_is_sound(&spec.is_kept));
    if (spec.kind == TABLE_OF_ENTRIES)
        return (LookupTable){sent + spec.offset, spec.count, 64};

    require(stage->session, spec.kind == TABLE_OF_JOB ? entry_job_is_sound(contents)
                                                      : text_function_is_sound(contents));
    if (spec.kind == TABLE_ON_DEMAND) {
        const DictionaryPage *pages =
            scan_dictionary(stage->session, stage->scan, spec.column, spec.count);
        size_t size = sizeof *pages * divide_up(spec.count, DICTIONARY_PAGE_CODES);
        return (LookupTable){send_copy(stage->workspace, pages, size), spec.count, 0,
                             (const void *)(sent + spec.offset)};
    }
    Buffer **kept = scan_kept_buffers(stage->scan) + KEPT_GROUP_TABLES + spec.kept_at;
    uint32_t bits = spec.kind == TABLE_OF_JOB ? 64 : text_result_bits(contents);
    if (!spec.is_kept)
        map_dictionary(stage, spec, contents, kept);
    return (LookupTable){read_kept(stage, *kept, lookup_table_size(spec.count, bits)), spec.count,
                         bits};
}

static void read_program(Stage *stage, Part message) {
    const StageHeader *header = &stage->header;
    size_t code_size = header->length * sizeof(Instruction);
    const TableSpec *specs = message_part(stage, message, sizeof *header + code_size,
                                          header->table_count * sizeof *specs);
    const char *sent = send_copy(stage->workspace, message.data, message.size);
    LookupTable tables[MAX_LOOKUP_TABLES];
    Program *program = &stage->program;

    require(stage->session, header->table_count <= MAX_LOOKUP_TABLES &&
                                flag_is_sound(&header->keeps_groups) &&
                                flag_is_sound(&header->kept_at));
    *program = (Program){.code = (const void *)(sent + sizeof *header),
                         .host_code = message_part(stage, message, sizeof *header, code_size),
                         .length = header->length,
                         .registers = header->registers,
                         .sink = header->sink};
    for (uint32_t table = 0; table < header->table_count; table++)
        tables[table] = make_table(stage, message, sent, specs[table]);
    if (header->table_count > 0)
        program->tables = send_copy(stage->workspace, tables, header->table_count * sizeof *tables);

    if (header->input_words > 0) {
        const Buffer *kept = scan_kept_buffers(stage->scan)[!header->kept_at];
        program->input =
            (GroupTable){sink_words((void *)read_kept(stage, kept, sizeof(SinkStatus))),
                         (kept->size - sizeof(SinkStatus)) / sizeof(uint64_t) / header->input_words,
                         header->input_words};
    }
    require(stage->session,
            program_is_sound(program, tables, header->table_count, scan_column_count(stage->scan)));
}

static uint32_t sampled(const Stage *stage, uint32_t rows) {
    return divide_up(rows, (size_t)1 << stage->header.sampling % 32);
}

static void find_sources(Stage *stage) {
    Program *program = &stage->program;
    bool needed[MAX_SCAN_COLUMNS] = {0};

    if (program->input.words) {
        stage->sources[0] =
            (Source){.segment_count = 1, .max_rows = sampled(stage, program->input.slots)};
        stage->source_count = 1;
        return;
    }
    for (const Instruction *at = program->host_code; at < program->host_code + program->length;
         at++)
        if ((at->opcode >= OP_LOAD && at->opcode <= OP_LOAD_LOCATION) ||
            at->opcode == OP_FILTER_RANGE)
            needed[at->index] = true;
    for (int column = 0; column < MAX_SCAN_COLUMNS; column++)
        if (needed[column])
            program->columns[program->column_count++] = (uint8_t)column;
    stage->source_count = scan_sources(stage->session, stage->scan, needed, stage->sources);
    for (Source *source = stage->sources; source < stage->sources + stage->source_count; source++)
        source->max_rows = sampled(stage, source->max_rows);
}

static void run_once(Stage *stage) {
    Workspace *workspace = stage->workspace;
    Program *program = &stage->program;
    size_t size = sink_size(&program->sink);

    program->status = workspace->allocate(workspace, size);
    workspace->primitives->clear(workspace, program->status,
                                 program->sink.kind == SINK_ROWS ? sizeof(SinkStatus) : size);
    for (int source = 0; source < stage->source_count; source++)
        scan_run_program(stage->session, stage->scan, program, &stage->sources[source]);
}

/* The backend's estimate of the number of rows is never trusted. */
static SinkStatus run_until_rows_fit(Stage *stage) {
    Workspace *workspace = stage->workspace;
    SinkShape *sink = &stage->program.sink;
    SinkStatus status;

    for (;;) {
        run_once(stage);
        workspace->primitives->copy(workspace, &status, stage->program.status, sizeof status);
        status.failed |= stage->header.max_rows > 0 && status.count > stage->header.max_rows;
        if (status.failed || status.count <= sink->slots)
            return status;
        if (status.count > MAX_SINK_SLOTS)
            scratch_fail(&stage->session->scratch, STATUS_OUT_OF_MEMORY, "the result is too large");
        workspace->release(workspace, stage->program.status);
        sink->slots = (uint32_t)status.count;
    }
}

/* By the last key word first, and stably. */
static void sort_rows(const Stage *stage, uint32_t count) {
    Workspace *workspace = stage->workspace;
    const Primitives *primitives = workspace->primitives;
    uint64_t *rows = sink_words(stage->program.status);
    size_t row_size = stage->program.sink.words * sizeof *rows;
    Positions all = {NULL, count, 1}, order = all;

    for (uint32_t word = stage->program.sink.key_words; word-- > 0;) {
        Column keys = {primitives->gather(workspace, rows + word, sizeof *rows, row_size, all),
                       NULL, count, ELEMENT_INT64};
        Sorted sorted =
            primitives->sort(workspace, &keys, order, key_bounds(workspace, &keys), false);
        order = sorted.positions;
        workspace->release(workspace, (void *)keys.values);
        workspace->release(workspace, (void *)sorted.keys.values);
    }
    primitives->copy(workspace, rows,
                     primitives->gather(workspace, rows, row_size, row_size, order),
                     count * row_size);
}

static Part run_and_keep_groups(Stage *stage) {
    Buffer **kept = scan_kept_buffers(stage->scan) + stage->header.kept_at;

    if (*kept)
        store_release(*kept, stage->workspace->stream);
    *kept = NULL;
    run_once(stage);
    *kept = scratch_detach(&stage->session->scratch, stage->program.status);
    return (Part){stage->program.status, sizeof(SinkStatus)};
}

Part stages_run(Session *session, Part message) {
    Stage stage = {session, &session->scratch.workspace};
    const SinkShape *sink = &stage.program.sink;

    /* An empty message only asks whether the place exists. */
    if (message.size == 0)
        return (Part){0};
    memcpy(&stage.header, message_part(&stage, message, 0, sizeof stage.header),
           sizeof stage.header);
    stage.scan = scan_find(session, stage.header.scan_id);
    read_program(&stage, message);
    find_sources(&stage);

    if (stage.header.keeps_groups)
        return run_and_keep_groups(&stage);
    if (sink->kind != SINK_ROWS) {
        run_once(&stage);
        return (Part){stage.program.status, sink_size(sink)};
    }
    SinkStatus status = run_until_rows_fit(&stage);
    if (status.failed)
        return (Part){stage.program.status, sizeof status};
    if (status.count >= MIN_ROWS_SORTED_IN_ENGINE && sink->key_words > 0)
        sort_rows(&stage, (uint32_t)status.count);
    return (Part){stage.program.status,
                  sizeof status + status.count * sink->words * sizeof(uint64_t)};
}
