/*
 * The one translator from SQL expressions to programs.
 *
 * It runs twice. The planner runs it on an empty table without evaluating anything, to learn
 * whether it takes the query. The executor runs it with the parameters' values and with facts about
 * the rows that it is about to read, and it then runs its stages as it goes. At either time it
 * gives up by a longjmp, and PostgreSQL does the work.
 */
#pragma once

#include <setjmp.h>

#include "nodes/execnodes.h"

#include "src/cache/scan.h"
#include "src/client/spool.h"
#include "src/translator/terms/term.h"

/* An SQL value. */
typedef struct Value {
    Oid type; /* without a domain */
    Term *term, *null;
    /* A numeric is `term / 10^scale`. */
    int scale;
    Term *display_scale;
    /* A float is ordered, as a double. If finite, it is a multiple of 2^lowest_bit below
     * 2^highest_bit. */
    int lowest_bit, highest_bit;
    /* A code is of this column's dictionary, or from its size up a label; for column 0, a label. */
    int dictionary;
    bool has_labels; /* among the codes of a column */
} Value;

typedef struct Statement {
    int opcode;
    Term *term;
    int index;
    KeyRange range; /* of OP_FILTER_RANGE, like the next */
    bool is_outside;
} Statement;

typedef struct Stage {
    List *statements;
    uint32 input_words; /* 0 if it reads the table */
    uint64 rows;        /* at most; 0 once a condition is known to be false */
    int sampling;       /* as in StageHeader, like the next two */
    uint32 max_rows;
    bool kept_at;
    bool is_shuffled; /* its first rows are a fair sample */
    bool is_probe;    /* it only counts a sample */
    bool is_lenient;  /* its filters pass some rows that PostgreSQL's drop */
} Stage;

typedef struct Labels Labels;

/* Going through fewer entries of a dictionary takes no longer than finding out whether to. */
#define MIN_PROBED_ENTRIES 500000
/* What an entry costs when a row asks for it, against one in a pass over all. */
#define ON_DEMAND_COST 8

/* How far PostgreSQL's own plan is sure to get. */
typedef enum Reach { READS_ALL_ROWS, MAY_READ_ONE_ROW, MAY_READ_NO_ROW } Reach;

typedef struct Translator {
    Relation relation;
    const ScanColumn *columns;
    int column_count;
    const ColumnFacts *facts;
    TableScan *scan; /* NULL in the planner */
    Place place;
    ExprContext *context;
    Spools *results; /* they outlast the current memory context */
    Reach reach;
    double max_evaluated_values; /* of a dictionary, for PostgreSQL to go through; 0 for no limit */

    Stage stage;
    Term *guard;          /* the rows for which PostgreSQL would evaluate the current expression */
    Value *column_values; /* by column, once read */
    List *known_exprs, *known_values; /* that need no translating, such as aggregates */
    int node_count, depth;
    int64 candidate_count; /* in the lists of IN and ANY */
    Arena arena;           /* for the values of dictionaries and labels */
    Labels *labels;
    /* As in OffloadNeeds. */
    Bitmapset *evaluated_columns, *tested_columns, *mapped_columns, *sliced_columns;
    const TermTable *kept_tables[KEPT_LOOKUP_TABLES];
    int kept_table_count; /* ever */

    jmp_buf *escape;
    Status status;       /* after an escape: the engine's, or STATUS_DONE if it was not the cause */
    const char *reason;  /* after an escape */
    bool must_fall_back; /* after an escape: no way around the expression will do */
} Translator;

/* EXPLAIN shows the reason, so it must quote no value: that may come from a hidden table. */
_Noreturn void decline(Translator *translator, const char *format, ...) pg_attribute_printf(2, 3);
void require_done(Translator *translator, Status status);

/* columns.c */

/* Fills in at most MAX_SCAN_COLUMNS. Returns NULL, or why the columns cannot be scanned. */
const char *find_columns(List *exprs, Relation relation, ScanColumn *columns, int *count);
bool is_octet_length(Oid function);

/* scalars/expression.c */

Value translate_expr(Translator *translator, Expr *expr);
/* For the guarded rows where the condition holds. */
Value translate_where(Translator *translator, Term *condition, Expr *expr);
/* Returns false, and leaves the stage as it was, where `translate_expr` would decline. */
bool try_translate(Translator *translator, Expr *expr, Value *value);
void know_value(Translator *translator, Expr *expr, Value value);
_Noreturn void decline_expression(Translator *translator, Expr *expr);
/* The function behind a call, an operator or an ANY, and its arguments; or InvalidOid. */
Oid called_function(Expr *expr, List **args);

static inline Term *is_true(Value value) {
    return both(value.term, negation(value.null));
}

/* scalars/analysis.c */

Expr *unrelabeled(Expr *expr);
bool is_column_free(Expr *expr);
/* False only for what cannot raise an error, whatever its input. */
bool may_fail(Expr *expr);
bool has_unbound_case_subject(Expr *expr);

/* scalars/error_trap.c */

/*
 * Calls `work`, which must not decline itself, and declines if that raises an error. `expr` is what
 * it evaluates, or NULL if it runs other code of PostgreSQL's.
 */
void trap_errors(Translator *translator, Expr *expr, void (*work)(void *), void *argument);
/* Its two steps. The second rolls back whatever the work did to locks, buffers and files. */
bool can_trap(ExprContext *context, Expr *expr);
bool succeeds_in_trap(void (*work)(void *), void *argument);

/* scalars/value.c */

Value plain_value(Oid type, Term *term);
Value null_value(Oid type);
/* Where the scan has only its sizes, the term is the size and there is no dictionary. */
Value column_value(Translator *translator, AttrNumber attribute);
Term *row_location(void);
int column_index(const Translator *translator, ScanColumn column);
/* The value that is `datums[place]`. */
Value value_from_datums(Translator *translator, Oid type, const Datum *datums, const bool *nulls,
                        uint32 count, Term *place);
Value choose_value(Translator *translator, Term *condition, Value if_true, Value if_false);
/* Not for codes. */
Datum value_datum(const Value *value, const GroupRow *row);
/* Whether a scan needs the display scales of this column too. */
bool scale_varies(Form_pg_attribute attribute);
/* Evaluates an expression without columns. It gives NULL if it may fail and no row gets to it. */
Datum evaluate_now(Translator *translator, Expr *expr, bool *is_null);

/* The values to compare with: a single one, or an array's elements. */
typedef struct Candidates {
    Oid type;
    Datum *values; /* that are not NULL */
    int count;
    bool has_null;
} Candidates;

Candidates evaluate_candidates(Translator *translator, Expr *expr, bool is_array);
/* The result of `subject op ANY (candidates)`. */
Value any_candidate(const Candidates *candidates, Term *some_match, Term *subject_is_null);

/* terms/stage.c */

/* Keeps the rows where a condition holds. */
void keep_rows(Translator *translator, Term *condition);
/* Fails the stage on a guarded row where the condition holds: PostgreSQL then finds the error. */
void fail_if(Translator *translator, Term *condition);
Term *require_range(Translator *translator, Term *term, int64 low, int64 high);
/* A sum, difference or product that must not wrap. */
Term *checked(Translator *translator, int opcode, Term *a, Term *b);

typedef struct Answer {
    uint64 count;
    uint64 *words;
    bool is_full; /* a hash table was, and the stage has failed */
} Answer;

/* A key word of a hash sink, never 0: a pure statement whose result goes to register `index`. */
#define OP_KEY_WORD OPCODE_COUNT

static inline bool can_be_sampled(const Stage *stage) {
    return stage->input_words == 0 || stage->is_shuffled;
}

void stage_add(Stage *stage, int opcode, Term *term, int index);
Stage stage_copy(const Stage *stage);
/* The answer has no words if the engine keeps the groups, nor in the planner. */
Answer stage_run(Translator *translator, const Stage *stage, const SinkShape *sink,
                 bool keeps_groups);
/* Sorts rows of `words` words by the first `sort_count`. */
void sort_answer(Answer answer, int words, int sort_count);
/* The terms' values on the stage's rows, sorted likewise. */
Answer stage_fetch(Translator *translator, Stage stage, List *terms, int sort_count,
                   double expected_rows);

/* Rows of a result, each of `stride` words. */
typedef struct SpooledRows {
    Spool *spool;
    size_t start;
    uint64 count;
    uint32 stride;
} SpooledRows;

static inline const uint64 *spooled_row(const SpooledRows *rows, uint64 index) {
    size_t size = rows->stride * sizeof(uint64);
    return (const uint64 *)spool_read(rows->spool, rows->start + index * size, size);
}

/* As stage_fetch, for a result of any size. */
SpooledRows stage_spool(Translator *translator, Stage stage, List *terms, int sort_count,
                        double expected_rows);
SpooledRows spool_rows(Translator *translator, const uint64 *words, uint64 count, uint32 stride);

/* terms/lookup_tables.c */

/* Whether so few of the stage's rows pass the filters that each had better work out its own entry.
 * It may run a pass. */
bool is_cheaper_on_demand(Translator *translator, const Stage *stage, List *filters,
                          const TermTable *table);
/* For each table of a message, in order. */
TableSpec specify_table(Translator *translator, const TermTable *table, bool is_on_demand,
                        size_t offset);

/* terms/instructions.c */

Part compile_stage(Translator *translator, const Stage *stage, StageHeader header);
