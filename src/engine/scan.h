/* A backend's open scan of a table: the segments and dictionaries that it has pinned. */
#pragma once

#include "kernels/table/source.h"
#include "src/engine/session.h"

/* The cached segments, and those read from the heap for this scan. */
#define SCAN_MAX_SOURCES 2

typedef struct Scan Scan;

/* All of these fail through the session's scratch. Their results last until the job ends. */
Scan *scan_find(Session *session, uint64_t id);
int scan_column_count(const Scan *scan);

/*
 * The scan's rows, for the scratch's current place. Only the columns marked in `needed` are set,
 * and the locations if a segment is partial. Returns the number of sources.
 */
int scan_sources(Session *session, Scan *scan, const bool *needed, Source *sources);

/* Adds one of those sources, or the scan's kept groups, to the program's sink. */
void scan_run_program(Session *session, const Scan *scan, const Program *program,
                      const Source *source);

/*
 * The pages that hold the first `code_count` codes of a column's dictionary, for the current
 * place. The array is in host memory; the last page may hold more codes.
 */
const DictionaryPage *scan_dictionary(Session *session, Scan *scan, int column,
                                      uint32_t code_count);

/* KEPT_BUFFERS places for what the scan keeps between requests, and releases when it closes. */
Buffer **scan_kept_buffers(Scan *scan);

/* Carries out a REQUEST_CACHE. The answer, if any, is in host memory that lasts the job. */
Part cache_handle(Session *session, Part message);

/* Called when a job ends, after its work is complete; and when the backend has hung up. */
void cache_end_job(Session *session);
void cache_end_connection(Session *session);
