/* Spreads a program's rows over threads, and merges their private groups. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/tile.h"

#define TASK_ROWS ((size_t)65536)
/* For each thread. Up to here, private groups beat atomic operations on shared ones. */
#define MAX_PRIVATE_WORDS ((size_t)1 << 20)
#define FEW_WORDS 512
#define OWNED_WORDS 8192
#define MAX_OWNED_ENTRIES 1024

typedef struct Run {
    const Program *program;
    const Source *source;
    size_t tasks_per_segment;
    int threads;
    Tile *tiles; /* by thread */
} Run;

static PrivateGroups plan_private_groups(const SinkShape *sink, size_t rows_per_thread) {
    size_t words = (size_t)sink->slots * sink->words;

    if (sink->kind == SINK_ROWS)
        return (PrivateGroups){0};
    if (sink->kind == SINK_DENSE && words <= FEW_WORDS)
        return (PrivateGroups){4 * sink->slots, 4};
    if (sink->kind == SINK_DENSE && words <= MAX_PRIVATE_WORDS && sink->slots <= rows_per_thread)
        return (PrivateGroups){sink->slots, 1};
    return (PrivateGroups){
        LESSER(1U << (bit_length(OWNED_WORDS / sink->words / 2)), MAX_OWNED_ENTRIES), 0};
}

/* Each thread clears its own memory, and only if it gets work. */
static void prepare_tile(Tile *tile) {
    const Program *program = tile->program;

    memset(tile->registers, 0, sizeof *tile->registers * (program->registers + SPARE_REGISTERS));
    memset(tile->groups.words, 0, sizeof(uint64_t) * tile->groups.entries * program->sink.words);
    if (tile->groups.owners)
        memset(tile->groups.owners, 0xff, sizeof(uint32_t) * tile->groups.entries);
    tile->is_ready = true;
}

static void run_task(const Run *run, Tile *tile, size_t task) {
    const Program *program = run->program;
    size_t first = task % run->tasks_per_segment * TASK_ROWS;

    tile->segment = (uint32_t)(task / run->tasks_per_segment);
    size_t end = LESSER(first + TASK_ROWS, source_rows(run->source, tile->segment));
    if (first >= end)
        return;
    for (uint32_t used = 0; used < program->column_count; used++)
        tile->chunks[program->columns[used]] =
            run->source->columns[program->columns[used]][tile->segment];
    if (source_is_partial(run->source, tile->segment))
        tile->chunks[LOCATION_COLUMN] = run->source->columns[LOCATION_COLUMN][tile->segment];
    if (segment_is_excluded(program, tile->chunks))
        return;

    if (!tile->is_ready)
        prepare_tile(tile);
    for (; first < end && !stage_is_lost(program->status); first += TILE_ROWS) {
        tile->first_row = (uint32_t)first;
        tile->rows = (uint32_t)LESSER(TILE_ROWS, end - first);
        vector_loops->run_tile(tile);
    }
    if (tile->groups.owners)
        tile_flush_owned(tile);
}

static void run_tasks(void *context, size_t begin, size_t end, int thread) {
    const Run *run = context;

    for (size_t task = begin; task < end; task++)
        run_task(run, &run->tiles[thread], task);
}

static void merge_slots(void *context, size_t begin, size_t end, int thread) {
    const Run *run = context;
    const SinkShape *sink = &run->program->sink;

    for (const Tile *tile = run->tiles; tile < run->tiles + run->threads; tile++) {
        size_t copies = tile->groups.copies;
        for (size_t entry = begin * copies; entry < end * copies && tile->is_ready; entry++) {
            const uint64_t *words = tile->groups.words + entry * sink->words;
            uint64_t *merged = sink_words(run->program->status) +
                               (copies == 1 ? entry : entry / copies) * sink->words;
            for (uint32_t word = 0; word < sink->words; word++)
                merged[word] =
                    combine_words(sink_keeps_greater(sink, word), merged[word], words[word]);
        }
    }
}

void cpu_run_program(Workspace *workspace, const Program *program, const Source *source) {
    Run run = {program, source, divide_up(source->max_rows, TASK_ROWS)};
    size_t tasks = source->segment_count * run.tasks_per_segment;

    if (tasks == 0)
        return;
    size_t grain = GREATER(TASK_ROWS / source->max_rows, 1);
    run.threads = parallel_threads(workspace, tasks, grain);

    PrivateGroups groups = plan_private_groups(&program->sink, (size_t)source->segment_count *
                                                                   source->max_rows / run.threads);
    size_t register_size = sizeof(int64_t) * TILE_ROWS * (program->registers + SPARE_REGISTERS);
    size_t word_size = sizeof(uint64_t) * groups.entries * program->sink.words;
    bool has_owners = groups.entries > 0 && groups.copies == 0;
    size_t thread_size =
        round_up(register_size + word_size + has_owners * sizeof(uint32_t) * groups.entries, 128);
    char *memory = workspace->allocate(workspace, thread_size * run.threads);

    run.tiles = ALLOCATE(workspace, Tile, run.threads);
    for (int thread = 0; thread < run.threads; thread++) {
        Tile *tile = &run.tiles[thread];
        char *own = memory + thread * thread_size;
        tile->program = program;
        tile->source = source;
        tile->registers = (void *)own;
        tile->groups = groups;
        tile->groups.words = (void *)(own + register_size);
        tile->groups.owners = has_owners ? (void *)(own + register_size + word_size) : NULL;
        tile->is_ready = false;
    }
    parallel_for(workspace, tasks, grain, run_tasks, &run);
    if (groups.copies > 0)
        parallel_for(workspace, program->sink.slots, 4096, merge_slots, &run);
    workspace->release(workspace, run.tiles);
    workspace->release(workspace, memory);
}
