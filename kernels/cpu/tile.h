/* What one thread needs to run a program, a tile of rows at a time. */
#pragma once

#include "kernels/table/shared_sink.h"

/* A few registers of this many rows fit the nearest cache. */
#define TILE_ROWS 512
#define TILE_WORDS (TILE_ROWS / 64)
/* After the program's own: one for a result that needs none, and three for constants. */
#define SPARE_REGISTERS 4

/*
 * Groups add up in private memory where they can. If all slots fit, each has `copies` entries, so
 * that neighbouring rows do not wait for each other. If not, the first slot to ask for an entry
 * owns it, which keeps frequent groups off the shared table.
 */
typedef struct PrivateGroups {
    uint32_t entries, copies;
    uint64_t *words;
    uint32_t *owners; /* by entry; NULL if all slots fit */
} PrivateGroups;

typedef struct Tile {
    const Program *program;
    const Source *source;
    int64_t (*registers)[TILE_ROWS];
    PrivateGroups groups;
    bool is_ready;

    Chunk chunks[MAX_SCAN_COLUMNS];
    uint32_t segment, first_row, rows;
    uint64_t live[TILE_WORDS];

    uint32_t target_count;
    uint16_t target_rows[TILE_ROWS];
    uint64_t *targets[TILE_ROWS];
} Tile;

typedef void TileRunner(Tile *tile);

/* tile_loops.c, for each instruction set. */
TileRunner portable_loops_run_tile, avx2_loops_run_tile, avx512_loops_run_tile;

void tile_find_targets(Tile *tile, const int64_t *dense_slots);
void tile_write(Tile *tile, uint32_t word, const int64_t *values);

/* map_text.c. The results may replace the codes. */
void tile_evaluate_text(const Tile *tile, const LookupTable *table, int64_t *results,
                        const int64_t *codes);

/* Adds the entries that slots own to the shared table, and frees them. */
void tile_flush_owned(Tile *tile);
