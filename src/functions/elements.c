#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "src/functions/elements.h"

typedef struct Order {
    const Elements *elements;
    SortSupportData support;
} Order;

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

static void prepare_order(Order *order, const Elements *elements, Oid collation, bool descending) {
    TypeCacheEntry *type = lookup_type_cache(elements->type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

    if (!OidIsValid(type->lt_opr) || !OidIsValid(type->gt_opr))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("type %s has no order", format_type_be(elements->type)),
                errhint("Cast the array to a type that ORDER BY accepts."));
    *order = (Order){elements, {.ssup_cxt = CurrentMemoryContext, .ssup_collation = collation}};
    PrepareSortSupportFromOrderingOp(descending ? type->gt_opr : type->lt_opr, &order->support);
}

static int compare_values(Order *order, uint32 a, uint32 b) {
    const Datum *values = order->elements->values;

    CHECK_FOR_INTERRUPTS();
    return ApplySortComparator(values[a], false, values[b], false, &order->support);
}

static int compare_in_heap(Datum a, Datum b, void *order) {
    int comparison = compare_values(order, DatumGetUInt32(a), DatumGetUInt32(b));
    return comparison != 0 ? comparison : (a > b) - (a < b);
}

static int compare_in_sort(const void *a, const void *b, void *order) {
    return compare_in_heap(UInt32GetDatum(*(const uint32 *)a), UInt32GetDatum(*(const uint32 *)b),
                           order);
}

int elements_find_best(const Elements *elements, Oid collation, bool greatest, bool skip_nan,
                       int limit, uint32 **positions) {
    Order order;

    prepare_order(&order, elements, collation, greatest);
    skip_nan = skip_nan && getBaseType(elements->type) == NUMERICOID;
    limit = Min(limit, elements->count);

    /* The worst of the best so far is on top. */
    binaryheap *best = binaryheap_allocate(limit, compare_in_heap, &order);
    for (int position = 0; position < elements->count && limit > 0; position++) {
        if (elements->nulls[position] ||
            (skip_nan && numeric_is_nan(DatumGetNumeric(elements->values[position]))))
            continue;
        if (best->bh_size < limit)
            binaryheap_add(best, UInt32GetDatum(position));
        else if (compare_in_heap(UInt32GetDatum(position), binaryheap_first(best), &order) < 0)
            binaryheap_replace_first(best, UInt32GetDatum(position));
    }

    int count = best->bh_size;
    *positions = palloc(count * sizeof **positions);
    for (int place = count; place-- > 0;)
        (*positions)[place] = DatumGetUInt32(binaryheap_remove_first(best));
    return count;
}

uint32 *elements_rank(const Elements *elements, Oid collation, Input *ranks) {
    images_hash *images = images_create(CurrentMemoryContext, 16, (void *)elements);
    Datum *numbers = palloc(elements->count * sizeof *numbers);
    uint32 *firsts = palloc(elements->count * sizeof *firsts);
    int image_count = 0, rank = -1;
    Order order;
    bool seen;

    /* Labels repeat, so only the first of each binary image is sorted. */
    prepare_order(&order, elements, collation, false);
    for (int position = 0; position < elements->count; position++) {
        CHECK_FOR_INTERRUPTS();
        if (elements->nulls[position])
            continue;
        numbers[position] = UInt32GetDatum(images_insert(images, position, &seen)->position);
        if (!seen)
            firsts[image_count++] = position;
    }
    images_destroy(images);
    qsort_arg(firsts, image_count, sizeof *firsts, compare_in_sort, &order);

    int32 *rank_at = palloc(elements->count * sizeof *rank_at);
    for (int image = 0; image < image_count; image++) {
        uint32 position = firsts[image];
        if (rank < 0 || compare_values(&order, firsts[rank], position) != 0)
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
    pfree(rank_at);
    return firsts;
}
