#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/typcache.h"

#include "src/functions/elements.h"

/* For more than one in this many elements, sorting all is faster than keeping a heap. */
#define HEAP_SHARE 16
/* Abbreviating keys has a cost to set up. */
#define MIN_ABBREVIATED_COUNT 256
#define PREFETCH_DISTANCE 8

typedef struct SortItem {
    Datum key; /* perhaps abbreviated */
    uint32 position;
} SortItem;

typedef struct Image {
    uint32 position, hash;
    char status;
} Image;

static uint32 hash_image(const Elements *elements, uint32 position) {
    return datum_image_hash(elements->values[position], elements->by_value, elements->length);
}

static bool same_image(const Elements *elements, uint32 a, uint32 b) {
    return datum_image_eq(elements->values[a], elements->values[b], elements->by_value,
                          elements->length);
}

#define SH_PREFIX images
#define SH_ELEMENT_TYPE Image
#define SH_KEY_TYPE uint32
#define SH_KEY position
#define SH_HASH_KEY(table, key) hash_image((table)->private_data, key)
#define SH_EQUAL(table, a, b) same_image((table)->private_data, a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) (entry)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

Elements elements_describe(Oid type) {
    Elements elements = {type};
    get_typlenbyvalalign(type, &elements.length, &elements.by_value, &elements.alignment);
    return elements;
}

Elements elements_unpack(Input *array) {
    Elements elements = elements_describe(array->element_type);

    deconstruct_array(DatumGetArrayTypeP(PointerGetDatum(array->value)), elements.type,
                      elements.length, elements.by_value, elements.alignment, &elements.values,
                      &elements.nulls, &elements.count);
    return elements;
}

void prepare_type_order(SortSupport support, Oid type, Oid collation, bool descending) {
    TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

    if (!OidIsValid(entry->lt_opr) || !OidIsValid(entry->gt_opr))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("type %s has no order", format_type_be(type)),
                errhint("Cast it to a type that ORDER BY accepts."));
    support->ssup_cxt = CurrentMemoryContext;
    support->ssup_collation = collation;
    PrepareSortSupportFromOrderingOp(descending ? entry->gt_opr : entry->lt_opr, support);
}

static void prepare_order(Order *order, const Elements *elements, Oid collation, bool descending,
                          bool abbreviate) {
    *order = (Order){elements, {.abbreviate = abbreviate}};
    prepare_type_order(&order->support, elements->type, collation, descending);
}

void elements_order(Order *order, const Elements *elements, Oid collation, bool descending) {
    prepare_order(order, elements, collation, descending, false);
}

static int compare_values(Order *order, uint32 a, uint32 b) {
    const Datum *values = order->elements->values;

    CHECK_FOR_INTERRUPTS();
    if (order->support.abbrev_converter)
        return ApplySortAbbrevFullComparator(values[a], false, values[b], false, &order->support);
    return ApplySortComparator(values[a], false, values[b], false, &order->support);
}

static int compare_in_heap(Datum a, Datum b, void *order) {
    int comparison = compare_values(order, DatumGetUInt32(a), DatumGetUInt32(b));
    return comparison != 0 ? comparison : (a > b) - (a < b);
}

static inline int compare_keys(const SortItem *a, const SortItem *b, Order *order) {
    int comparison = ApplySortComparator(a->key, false, b->key, false, &order->support);

    if (comparison == 0 && order->support.abbrev_converter)
        return compare_values(order, a->position, b->position);
    return comparison;
}

static inline int compare_items(const SortItem *a, const SortItem *b, Order *order) {
    int comparison = compare_keys(a, b, order);
    return comparison != 0 ? comparison : (int)a->position - (int)b->position;
}

#define ST_SORT sort_items
#define ST_ELEMENT_TYPE SortItem
#define ST_COMPARE(a, b, order) compare_items(a, b, order)
#define ST_COMPARE_ARG_TYPE Order
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static SortItem *sort_positions(Order *order, const uint32 *positions, int count) {
    SortItem *items = MemoryContextAllocHuge(CurrentMemoryContext, count * sizeof *items);
    SortSupport support = &order->support;

    for (int index = 0; index < count; index++) {
        Datum value = order->elements->values[positions[index]];
        CHECK_FOR_INTERRUPTS();
        items[index] = (SortItem){
            support->abbrev_converter ? support->abbrev_converter(value, support) : value,
            positions[index]};
    }
    sort_items(items, count, order);
    return items;
}

/* Moves the `limit` best positions to the front, in no order. */
static void keep_best(Order *order, uint32 *positions, int count, int limit) {
    binaryheap *best = binaryheap_allocate(limit, compare_in_heap, order); /* the worst on top */

    for (int index = 0; index < count; index++) {
        Datum position = UInt32GetDatum(positions[index]);
        if (index < limit)
            binaryheap_add(best, position);
        else if (compare_in_heap(position, binaryheap_first(best), order) < 0)
            binaryheap_replace_first(best, position);
    }
    for (int index = 0; index < limit; index++)
        positions[index] = DatumGetUInt32(best->bh_nodes[index]);
}

int elements_find_best(const Elements *elements, Oid collation, bool greatest, bool skip_nan,
                       int limit, uint32 **positions) {
    uint32 *candidates = *positions = palloc(elements->count * sizeof *candidates);
    int count = 0;
    Order order;

    skip_nan = skip_nan && getBaseType(elements->type) == NUMERICOID;
    for (int position = 0; position < elements->count && limit > 0; position++)
        if (!elements->nulls[position] &&
            !(skip_nan && numeric_is_nan(DatumGetNumeric(elements->values[position]))))
            candidates[count++] = position;
    limit = Min(limit, count);

    prepare_order(&order, elements, collation, greatest, limit >= MIN_ABBREVIATED_COUNT);
    if (limit < MIN_ABBREVIATED_COUNT || limit < count / HEAP_SHARE) {
        keep_best(&order, candidates, count, limit);
        count = limit;
    }
    SortItem *items = sort_positions(&order, candidates, count);
    for (int place = 0; place < limit; place++)
        candidates[place] = items[place].position;
    return limit;
}

void elements_summarize(Order *order, Positions members, GroupSummary *summary) {
    const Elements *elements = order->elements;

    for (uint32 index = 0; index < members.count; index++) {
        uint32 position = members.items[index];
        if (index + PREFETCH_DISTANCE < members.count && !elements->by_value)
            __builtin_prefetch(
                DatumGetPointer(elements->values[members.items[index + PREFETCH_DISTANCE]]));
        if (elements->nulls[position])
            continue;
        if (summary->count_values++ == 0)
            summary->argmin = summary->argmax = position;
        else if (compare_values(order, position, summary->argmin) < 0)
            summary->argmin = position;
        else if (compare_values(order, position, summary->argmax) > 0)
            summary->argmax = position;
    }
}

uint32 *elements_rank(const Elements *elements, Oid collation, Input *ranks) {
    images_hash *images = images_create(CurrentMemoryContext, 16, (void *)elements);
    Datum *numbers = palloc(elements->count * sizeof *numbers);
    uint32 *firsts = palloc(elements->count * sizeof *firsts);
    int image_count = 0, rank = -1;
    Order order;
    bool seen;

    /* Labels repeat, so only the first of each binary image is sorted. */
    for (int position = 0; position < elements->count; position++) {
        CHECK_FOR_INTERRUPTS();
        if (elements->nulls[position])
            continue;
        numbers[position] = UInt32GetDatum(images_insert(images, position, &seen)->position);
        if (!seen)
            firsts[image_count++] = position;
    }
    images_destroy(images);
    prepare_order(&order, elements, collation, false, image_count >= MIN_ABBREVIATED_COUNT);
    SortItem *items = sort_positions(&order, firsts, image_count);

    int32 *rank_at = palloc(elements->count * sizeof *rank_at);
    for (int image = 0; image < image_count; image++) {
        uint32 position = items[image].position;
        CHECK_FOR_INTERRUPTS();
        if (rank < 0 || compare_keys(&items[image - 1], &items[image], &order) != 0)
            firsts[++rank] = position;
        rank_at[position] = rank;
    }
    for (int position = 0; position < elements->count; position++)
        if (!elements->nulls[position])
            numbers[position] = Int32GetDatum(rank_at[DatumGetUInt32(numbers[position])]);

    input_from_array(ranks, PointerGetDatum(construct_md_array(
                                numbers, elements->nulls, 1, (int[]){elements->count}, (int[]){1},
                                INT4OID, sizeof(int32), true, TYPALIGN_INT)));
    pfree(numbers);
    pfree(items);
    pfree(rank_at);
    return firsts;
}
