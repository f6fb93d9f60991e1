/* The CPU's primitives. kernels/primitives.h says what each does. */
#pragma once

#include "kernels/cpu/parallel.h"
#include "kernels/cpu/vector_loops.h"

Extreme cpu_extreme(Workspace *workspace, const Column *column, bool greatest, bool skip_nan);
Sum cpu_sum(Workspace *workspace, const Column *column);

/* Up to this many candidates, a count allocates nothing. */
#define MAX_COUNTED_ON_STACK ((size_t)4096)
uint32_t cpu_count(Workspace *workspace, const Predicate *predicate);
Positions cpu_select(Workspace *workspace, const Predicate *predicate);

Sorted cpu_sort(Workspace *workspace, const Column *column, Positions positions, KeyRange range,
                bool descending);

GroupSummary *cpu_summarize(Workspace *workspace, const Column *labels, const Column *values,
                            const Groups *groups);
GroupSummary *cpu_summarize_dense(Workspace *workspace, const Column *labels, const Column *values,
                                  KeyRange range, uint32_t *group_count);

void cpu_run_program(Workspace *workspace, const Program *program, const struct Source *source);
void *cpu_map_text(Workspace *workspace, const struct TextFunction *function,
                   const struct DictionaryPage *pages, uint32_t count);
int64_t *cpu_map_job(Workspace *workspace, const struct EntryJob *job,
                     const struct DictionaryPage *pages, uint32_t count);

/* About how long one thread takes to search this many bytes. */
double cpu_crc_nanoseconds(const CrcSearch *search, size_t size);
/* The sieve for a search, or NULL if another method is faster. Valid until the next call. */
const CrcSieve *cpu_crc_sieve(const CrcPlan *plan);
/* Writes a bit for each window from `begin` to `end`. */
void cpu_crc_masks(const CrcPlan *plan, const CrcSieve *sieve, const Column *data, size_t begin,
                   size_t end, uint64_t *masks);
