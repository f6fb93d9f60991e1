/* Reads the WAL to learn which blocks may have changed under a new stamp. */
#pragma once

#include "src/cache/map.h"

/*
 * The blocks of these segments whose bit may have been set anew. NULL means any of them: the WAL is
 * gone, on another timeline, slower to read than the blocks or than `check_limit` blocks, or does
 * not explain each stamp.
 */
uint64 *find_suspects(Relation relation, const MapReading *map, const StaleSegment *segments,
                      uint32 count, double check_limit);
