/*
 * The primitives that each engine implements, and the workspace that they run in.
 *
 * Pointers in columns and positions are in the engine's own memory, host or device. Scalars come
 * back to the host. Each primitive gives the same result on both engines, run after run.
 */
#pragma once

#include <signal.h>

#include "kernels/counter.h"
#include "kernels/crc.h"
#include "kernels/group_summary.h"

typedef enum Failure {
    FAILURE_OUT_OF_MEMORY,
    FAILURE_DEVICE,
} Failure;

typedef struct Workspace Workspace;
typedef struct Primitives Primitives;
typedef struct CudaStream CudaStream;
typedef struct Program Program;
struct Source;
struct DictionaryPage;
struct TextFunction;
struct EntryJob;
struct Loop;

/* The caller owns all memory, and frees it when the job is over or has failed. */
struct Workspace {
    const Primitives *primitives;
    void *(*allocate)(Workspace *workspace, size_t size); /* fails rather than return NULL */
    void (*release)(Workspace *workspace, void *memory);  /* frees early */
    void (*fail)(Workspace *workspace, Failure failure, const char *detail); /* does not return */
    const volatile sig_atomic_t *interrupted;
    void (*handle_interrupt)(Workspace *workspace); /* returns if the job is to go on */
    int threads;                                    /* on the CPU */
    void (*run_loop)(struct Loop *loop);            /* if there are several */
    CudaStream *stream;                             /* on the GPU */
};

typedef enum PredicateKind {
    PREDICATE_IN_RANGE,     /* not NULL, with a key in `range`, which is within the type's domain */
    PREDICATE_OUT_OF_RANGE, /* not NULL, with another key */
    PREDICATE_IS_NULL,
    PREDICATE_STARTS_RUN, /* the first, or unlike its predecessor */
    PREDICATE_CRC,        /* a window of a byte column that the search selects */
} PredicateKind;

typedef struct Predicate {
    PredicateKind kind;
    const Column *column;
    KeyRange range;
    const CrcPlan *crc; /* in host memory */
} Predicate;

typedef struct Sorted {
    Positions positions;
    Column keys; /* equal where the sorted elements are */
} Sorted;

struct Primitives {
    /* The first least or greatest element. Its key is complemented if `greatest`. */
    Extreme (*extreme)(Workspace *workspace, const Column *column, bool greatest, bool skip_nan);
    uint32_t (*count)(Workspace *workspace, const Predicate *predicate);
    /* The ascending positions that match, in memory that follows their number. */
    Positions (*select)(Workspace *workspace, const Predicate *predicate);
    /* Copies `size` bytes from `base + position * stride` for each position. */
    void *(*gather)(Workspace *workspace, const void *base, size_t size, size_t stride,
                    Positions positions);
    uint64_t *(*gather_bits)(Workspace *workspace, const uint64_t *bits, Positions positions);
    /* Sorts stably. No element may be NULL, and their keys lie in `range`. */
    Sorted (*sort)(Workspace *workspace, const Column *column, Positions positions, KeyRange range,
                   bool descending);
    /* A float sum comes back rounded. */
    Sum (*sum)(Workspace *workspace, const Column *column);
    /* Finished summaries. */
    GroupSummary *(*summarize)(Workspace *workspace, const Column *labels, const Column *values,
                               const Groups *groups);
    /* Optional: the same without sorting, for labels in a narrow range; or NULL to decline. */
    GroupSummary *(*summarize_dense)(Workspace *workspace, const Column *labels,
                                     const Column *values, KeyRange range, uint32_t *group_count);
    /* The lowest `words` words of `start`, `start + 1`, and so on. */
    uint64_t *(*enumerate)(Workspace *workspace, const Counter *start, uint32_t count, int words);
    /* Within the engine's memory, or between it and the host's. */
    void (*copy)(Workspace *workspace, void *target, const void *source, size_t size);
    /* From the host, without waiting. If `source` is pinned, it must last until the job ends. */
    void (*send)(Workspace *workspace, void *target, const void *source, size_t size);
    void (*clear)(Workspace *workspace, void *target, size_t size);

    /* Adds the rows of one source to the program's sink. See kernels/table/program.h. */
    void (*run_program)(Workspace *workspace, const Program *program, const struct Source *source);
    /* The function's result for each of the first `count` codes. `pages` is in host memory. */
    void *(*map_text)(Workspace *workspace, const struct TextFunction *function,
                      const struct DictionaryPage *pages, uint32_t count);
    int64_t *(*map_job)(Workspace *workspace, const struct EntryJob *job,
                        const struct DictionaryPage *pages, uint32_t count);
};

C_LINKAGE const Primitives cpu_primitives;

SHARED_INLINE uint32_t predicate_candidates(const Predicate *predicate) {
    return predicate->kind == PREDICATE_CRC
               ? crc_window_count(&predicate->crc->search, predicate->column->count)
               : predicate->column->count;
}

#define ALLOCATE(workspace, Type, count) \
    ((Type *)(workspace)->allocate(workspace, sizeof(Type) * (size_t)(count)))
