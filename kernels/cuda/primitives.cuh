/* The GPU's primitives. kernels/primitives.h says what each does. */
#pragma once

#include "kernels/cuda/launch.cuh"

Extreme cuda_extreme(Workspace *workspace, const Column *column, bool greatest, bool skip_nan);
Sum cuda_sum(Workspace *workspace, const Column *column);

uint32_t cuda_count(Workspace *workspace, const Predicate *predicate);
Positions cuda_select(Workspace *workspace, const Predicate *predicate);

Sorted cuda_sort(Workspace *workspace, const Column *column, Positions positions, KeyRange range,
                 bool descending);

GroupSummary *cuda_summarize(Workspace *workspace, const Column *labels, const Column *values,
                             const Groups *groups);

void cuda_copy(Workspace *workspace, void *target, const void *source, size_t size);

void cuda_run_program(Workspace *workspace, const Program *program, const Source *source);
void *cuda_map_text(Workspace *workspace, const TextFunction *function, const DictionaryPage *pages,
                    uint32_t count);

int64_t *cuda_map_job(Workspace *workspace, const EntryJob *job, const DictionaryPage *pages,
                      uint32_t count);

extern const Primitives cuda_primitives;
