/* Lets PostgreSQL sort a dictionary's values, so that the kernels can compare their ranks. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/sortsupport.h"

#include "src/functions/elements.h"
#include "src/translator/text/text.h"

typedef struct Ranking {
    Oid type, collation;
    bool is_reversed;
    const Datum *values;
    uint32 count, wanted;
    int64 *places; /* gets those of the first values, in order */
    uint32 ranked; /* how many */
    SortSupportData support;
} Ranking;

static int compare_places(const void *a, const void *b, void *context) {
    Ranking *ranking = context;

    CHECK_FOR_INTERRUPTS();
    return ApplySortComparator(ranking->values[*(const int64 *)a], false,
                               ranking->values[*(const int64 *)b], false, &ranking->support);
}

/* Sorts the places, or just the first `wanted`, at one comparison for most others. */
static void sort_places(void *context) {
    Ranking *ranking = context;
    int64 *places = ranking->places;
    uint32 held = 0;

    if (ranking->count > 1)
        prepare_type_order(&ranking->support, ranking->type, ranking->collation,
                           ranking->is_reversed);
    for (int64 place = 0, cut = -1; place < ranking->count; place++) {
        if (cut < 0 || compare_places(&place, &cut, ranking) < 0)
            places[held++] = place;
        if (held == 2 * (uint64)ranking->wanted || place == ranking->count - 1) {
            qsort_arg(places, held, sizeof *places, compare_places, ranking);
            held = Min(held, ranking->wanted);
            cut = places[held - 1];
        }
    }
    ranking->ranked = held;
}

static Domain find_present_values(Translator *translator, Value value, bool may_see_all) {
    Term *const guard = translator->guard;

    translator->guard = both(guard, negation(value.null));
    value.null = constant(false);
    Domain domain = may_see_all && has_small_dictionary(translator, &value)
                        ? all_codes(translator, &value)
                        : guarded_codes(translator, &value, false);
    translator->guard = guard;
    return domain;
}

/* A sort needs them all at once. Each answer checks that the backend still has room. */
static Datum *decode_domain(Translator *translator, const Value *value, const Domain *domain) {
    Datum *values = palloc_extended(sizeof *values * domain->count, MCXT_ALLOC_HUGE);

    for (uint32 done = 0; done < domain->count;)
        done += decode_first_codes(translator, value, domain->codes + done, domain->count - done,
                                   values + done);
    return values;
}

Ranks rank_codes(Translator *translator, const Value *value, Oid collation, int64 wanted) {
    /* A sort key's bounds decide which rows are dropped, so they must not count dead values. */
    Domain domain = find_present_values(translator, *value, wanted == 0);
    uint32 count = domain.count;
    bool ranks_all = wanted == 0 || count <= MAX_CODES_WITHOUT_PASS;
    int64 *sorted =
              palloc_extended(sizeof *sorted * (count + 1), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO),
          *ranks = palloc_extended(sizeof *ranks * count, MCXT_ALLOC_HUGE);
    Ranking ranking = {value->type,
                       collation,
                       !ranks_all && wanted < 0,
                       decode_domain(translator, value, &domain),
                       count,
                       ranks_all ? count : (uint32)Max(wanted, -wanted),
                       sorted};
    int64 sign = ranking.is_reversed ? -1 : 1;

    if (!has_order_keys(value, collation))
        note_evaluation(translator, value);
    /* Only a locale's comparison can fail. */
    if (translator->scan && OidIsValid(collation) && !collation_sorts_by_bytes(collation))
        trap_errors(translator, NULL, sort_places, &ranking);
    else
        sort_places(&ranking);
    for (uint32 place = 0; place < count; place++)
        ranks[place] = sign * ranking.ranked;
    for (uint32 rank = 0; rank < ranking.ranked; rank++) {
        CHECK_FOR_INTERRUPTS();
        ranks[sorted[rank]] = sign * rank;
        sorted[rank] = domain.codes[sorted[rank]];
    }
    return (Ranks){look_up(ranks, count, domain.place), sorted, ranking.ranked == count};
}
