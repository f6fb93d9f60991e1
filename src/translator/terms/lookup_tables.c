/* How the engine gets a function of a dictionary: from an earlier stage, anew, or row by row. */
#include "postgres.h"

#include "src/translator/translator.h"

#define PROBE_SAMPLING 8

static int kept_place(const Translator *translator, const TermTable *table) {
    for (int place = 0; place < KEPT_LOOKUP_TABLES; place++)
        if (translator->kept_tables[place] == table)
            return place;
    return -1;
}

static uint64 estimate_passing_rows(Translator *translator, const Stage *stage, List *filters) {
    Stage probe = *stage;

    probe.statements = list_copy(filters);
    probe.sampling = can_be_sampled(stage) ? PROBE_SAMPLING : 0;
    probe.is_probe = true;
    stage_add(&probe, OP_FIND_TARGET, constant(0), 0);
    stage_add(&probe, OP_WRITE, constant(1), 0);
    return stage_run(translator, &probe, &(SinkShape){SINK_DENSE, 1, 1}, false).words[0]
           << probe.sampling;
}

bool is_cheaper_on_demand(Translator *translator, const Stage *stage, List *filters,
                          const TermTable *table) {
    uint64 most_rows = (uint64)table->count / ON_DEMAND_COST << stage->sampling;

    if (table->kind != TABLE_OF_TEXT ||
        ((const TextFunction *)table->contents)->kind == TEXT_SLICE ||
        kept_place(translator, table) >= 0)
        return false;
    return stage->is_probe || stage->rows <= most_rows ||
           (filters && table->count >= MIN_PROBED_ENTRIES &&
            estimate_passing_rows(translator, stage, filters) <= most_rows);
}

/* The engine's places for them are used in turn. */
TableSpec specify_table(Translator *translator, const TermTable *table, bool is_on_demand,
                        size_t offset) {
    TableSpec spec = {is_on_demand ? TABLE_ON_DEMAND : table->kind, table->count, table->column,
                      .offset = offset};
    int place = kept_place(translator, table);

    if (is_on_demand || table->kind == TABLE_OF_ENTRIES)
        return spec;
    spec.is_kept = place >= 0;
    spec.kept_at = spec.is_kept ? place : translator->kept_table_count++ % KEPT_LOOKUP_TABLES;
    translator->kept_tables[spec.kept_at] = table;
    return spec;
}
