/* Builds stages and has the engine run them. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "src/client/transfer.h"
#include "src/translator/translator.h"

/* Room for this many rows costs nothing, and saves a second pass where the estimate was low. */
#define MIN_ROW_CAPACITY 262144

void decline(Translator *translator, const char *format, ...) {
    char reason[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    translator->reason =
        pnstrdup(reason, pg_mbcliplen(reason, (int)strlen(reason), sizeof reason - 8));
    longjmp(*translator->escape, 1);
}

void require_done(Translator *translator, Status status) {
    translator->status = status;
    if (status != STATUS_DONE)
        decline(translator, "%s", connection.detail);
}

void stage_add(Stage *stage, int opcode, Term *term, int index) {
    Statement *statement = palloc(sizeof *statement);

    *statement = (Statement){opcode, term, index};
    stage->statements = lappend(stage->statements, statement);
}

Stage stage_copy(const Stage *stage) {
    Stage copy = *stage;

    copy.statements = list_copy(stage->statements);
    return copy;
}

/* Leaves the words with the engine. */
static SinkStatus send_stage(Translator *translator, const Stage *stage, const SinkShape *sink,
                             bool keeps_groups, Reply *reply) {
    StageHeader header = {
        translator->scan->id,        .input_words = stage->input_words, .sink = *sink,
        .max_rows = stage->max_rows, .keeps_groups = keeps_groups,      .kept_at = stage->kept_at,
        .sampling = stage->sampling};
    Part message = compile_stage(translator, stage, header);
    SinkStatus status;

    require_done(translator, transfer_question(REQUEST_STAGES, translator->place, message, reply));
    pfree(message.data);
    memcpy(&status, connection.channel->staging, sizeof status);
    return status;
}

static void require_success(Translator *translator, const Stage *stage, SinkStatus status) {
    if (status.failed)
        decline(translator, "a row raises an error, or has a value that the kernels cannot hold");
    if (stage->max_rows > 0 && status.count > stage->max_rows)
        decline(translator, "the result has so many rows that PostgreSQL's plan is faster");
}

static uint64 *download_words(Translator *translator, Reply *reply) {
    require_done(translator, transfer_answer(reply, NULL));
    return sink_words(reply->result.parts[PART_VALUES].data);
}

static void require_narrow_sink(Translator *translator, const SinkShape *sink) {
    if (sink->words > MAX_SINK_WORDS)
        decline(translator, "the query has too many keys and aggregates");
}

Answer stage_run(Translator *translator, const Stage *stage, const SinkShape *sink,
                 bool keeps_groups) {
    Reply reply;

    require_narrow_sink(translator, sink);
    if (!translator->scan)
        return (Answer){0};
    SinkStatus status = send_stage(translator, stage, sink, keeps_groups, &reply);
    uint64 *words = download_words(translator, &reply);
    require_success(translator, stage, status);
    return (Answer){sink->kind == SINK_ROWS ? status.count : sink->slots, words, status.is_full};
}

static int compare_rows(const void *a, const void *b, void *sort_count) {
    const int64 *first = a, *second = b;

    CHECK_FOR_INTERRUPTS();
    for (int word = 0; word < *(int *)sort_count; word++)
        if (first[word] != second[word])
            return first[word] < second[word] ? -1 : 1;
    return 0;
}

void sort_answer(Answer answer, int words, int sort_count) {
    if (answer.count > 1 && sort_count > 0)
        qsort_arg(answer.words, answer.count, words * sizeof(uint64), compare_rows, &sort_count);
}

/* Makes the stage write the terms of each row. */
static SinkShape write_rows(Stage *stage, List *terms, int sort_count, double expected_rows) {
    double capacity = Min(Max(2 * expected_rows, MIN_ROW_CAPACITY), (double)stage->rows);
    ListCell *cell;

    *stage = stage_copy(stage);
    stage_add(stage, OP_FIND_TARGET, constant(0), 0);
    foreach (cell, terms)
        stage_add(stage, OP_WRITE, lfirst(cell), foreach_current_index(cell));
    return (SinkShape){SINK_ROWS, (uint32)Max(capacity, 1), list_length(terms), sort_count};
}

Answer stage_fetch(Translator *translator, Stage stage, List *terms, int sort_count,
                   double expected_rows) {
    SinkShape sink = write_rows(&stage, terms, sort_count, expected_rows);
    Answer answer = stage_run(translator, &stage, &sink, false);

    if (answer.count < MIN_ROWS_SORTED_IN_ENGINE)
        sort_answer(answer, (int)sink.words, sort_count);
    return answer;
}

SpooledRows spool_rows(Translator *translator, const uint64 *words, uint64 count, uint32 stride) {
    SpooledRows rows = {NULL, 0, count, stride};

    if (translator->scan) {
        rows.spool = spool_create(translator->results);
        require_done(translator, spool_has_room(rows.spool, count * stride * sizeof *words));
        spool_write(rows.spool, words, count * stride * sizeof *words);
    }
    return rows;
}

SpooledRows stage_spool(Translator *translator, Stage stage, List *terms, int sort_count,
                        double expected_rows) {
    SinkShape sink = write_rows(&stage, terms, sort_count, expected_rows);
    Reply reply;

    require_narrow_sink(translator, &sink);
    if (!translator->scan)
        return (SpooledRows){0};
    SinkStatus status = send_stage(translator, &stage, &sink, false, &reply);
    require_success(translator, &stage, status);
    if (status.count < MIN_ROWS_SORTED_IN_ENGINE) {
        Answer answer = {status.count, download_words(translator, &reply)};
        sort_answer(answer, (int)sink.words, sort_count);
        return spool_rows(translator, answer.words, answer.count, sink.words);
    }
    Spool *spool = spool_create(translator->results);
    require_done(translator, transfer_answer(&reply, spool));
    return (SpooledRows){spool, sizeof status, status.count, sink.words};
}

void fail_if(Translator *translator, Term *condition) {
    Term *fails = both(translator->guard, condition);
    ListCell *cell;

    if (is_always(fails, false))
        return;
    foreach (cell, translator->stage.statements) {
        const Statement *earlier = lfirst(cell);
        if (earlier->opcode == OP_FAIL_IF && terms_equal(earlier->term, fails))
            return;
    }
    stage_add(&translator->stage, OP_FAIL_IF, fails, 0);
}

Term *require_range(Translator *translator, Term *term, int64 low, int64 high) {
    fail_if(translator, negation(in_range(term, low, high)));
    return term_assume(term, low, high);
}

Term *checked(Translator *translator, int opcode, Term *a, Term *b) {
    __int128 low, high;

    exact_bounds(opcode, a, b, &low, &high);
    if (low < INT64_MIN || high > INT64_MAX)
        fail_if(translator, binary(opcode == OP_ADD        ? OP_ADD_OVERFLOWS
                                   : opcode == OP_SUBTRACT ? OP_SUBTRACT_OVERFLOWS
                                                           : OP_MULTIPLY_OVERFLOWS,
                                   a, b));
    return term_assume(binary(opcode, a, b), (int64)Min(Max(low, INT64_MIN), INT64_MAX),
                       (int64)Max(Min(high, INT64_MAX), INT64_MIN));
}

static void filter_column(Translator *translator, int column, KeyRange range, bool is_outside) {
    Stage *stage = &translator->stage;
    Statement *last = stage->statements ? llast(stage->statements) : NULL;
    Value *value = &translator->column_values[column];

    /* One test serves both ends of a range. Copies of the stage share the old statement. */
    if (last && last->opcode == OP_FILTER_RANGE && last->index == column && !last->is_outside &&
        !is_outside) {
        range = (KeyRange){Max(range.low, last->range.low), Min(range.high, last->range.high)};
        stage->statements = list_delete_last(stage->statements);
    }
    stage_add(stage, OP_FILTER_RANGE, NULL, column);
    *(Statement *)llast(stage->statements) =
        (Statement){OP_FILTER_RANGE, NULL, column, range, is_outside};

    if (value->term) {
        value->null = constant(false);
        if (value->term->opcode == OP_LOAD && !is_outside)
            value->term = term_assume(value->term, range.low, range.high);
    }
}

static bool is_unscaled_column(const Term *term) {
    return term->opcode == OP_LOAD && is_always(term->operands[0], 0);
}

void keep_rows(Translator *translator, Term *condition) {
    bool is_negated = is_negation(condition);
    Term *test = is_negated ? condition->operands[0] : condition, *const *operands = test->operands;

    /* A NULL's slot may hold anything, so a condition on a column drops the NULLs too. */
    if (is_always(condition, true))
        return;
    if (is_constant(condition)) {
        translator->stage.rows = 0;
        stage_add(&translator->stage, OP_FILTER, condition, 0);
    } else if (!is_negated && test->opcode == OP_AND && !is_constant(operands[1]) &&
               !stack_is_too_deep()) {
        keep_rows(translator, operands[0]);
        keep_rows(translator, operands[1]);
    } else if (test->opcode == OP_IN_RANGE && is_unscaled_column(operands[0])) {
        filter_column(translator, operands[0]->index,
                      (KeyRange){operands[1]->low, operands[2]->low}, is_negated);
    } else if (is_unscaled_column(test)) {
        filter_column(translator, test->index, (KeyRange){!is_negated, !is_negated}, false);
    } else if (is_negated && test->opcode == OP_LOAD_NULL) {
        filter_column(translator, test->index, (KeyRange){INT64_MIN, INT64_MAX}, false);
    } else {
        bool is_nonzero = is_negated && test->opcode == OP_IN_RANGE && is_always(operands[1], 0) &&
                          is_always(operands[2], 0);
        stage_add(&translator->stage, OP_FILTER, is_nonzero ? operands[0] : condition, 0);
    }
}
