/*
 * The host gives up segments from the end of the table that was used least recently, and the device
 * whole columns. What a scan or a job is using stays: evicting it would free nothing.
 */
#include "src/engine/cache/eviction.h"

#include "src/clock.h"
#include "src/engine/cache/cache.h"

/* These keep tables that do not fit together from displacing each other again and again. */
#define IDLE_BEFORE_DISPLACEMENT_MS 60000
#define REST_AFTER_EVICTION_MS 10000
/* The rest doubles with each load in vain, up to about 40 minutes. */
#define MAX_REST_DOUBLINGS 8

static bool can_shrink(const Table *table, int64_t used_before) {
    return table->scan_count == 0 && table->segment_count > 0 && table->used_at < used_before;
}

static size_t evictable_host_bytes(int64_t used_before) {
    const Table *table;
    size_t bytes = 0;

    LIST_FOREACH (table, &cached_tables, link)
        bytes += can_shrink(table, used_before) ? table_host_bytes(table) : 0;
    return bytes;
}

static bool evict_segments(int64_t used_before, size_t bytes) {
    Table *table, *victim = NULL;

    LIST_FOREACH (table, &cached_tables, link)
        if (can_shrink(table, victim ? victim->used_at : used_before))
            victim = table;
    if (!victim)
        return false;

    size_t kept = victim->segment_bytes - LESSER(bytes, victim->segment_bytes);
    for (uint32_t index = victim->slot_count; index > 0 && victim->segment_bytes > kept; index--) {
        Slot *slot = &victim->slots[index - 1];
        if (slot->segment)
            victim->missing_room = slot->segment->weight;
        table_remove_segment(victim, slot);
    }
    victim->shortages = 0;
    victim->rests_until = clock_ms() + REST_AFTER_EVICTION_MS;
    return true;
}

/* The column that has been idle on the device for longest; and the bytes of all idle ones. */
static TableColumn *idlest_column(size_t *idle_bytes) {
    TableColumn *column, *idlest = NULL;
    const Table *table;

    LIST_FOREACH (table, &cached_tables, link)
        LIST_FOREACH (column, &table->columns, link)
            if (column->device_users == 0 && column->device_bytes > 0) {
                *idle_bytes += column->device_bytes;
                if (!idlest || column->device_used_at < idlest->device_used_at)
                    idlest = column;
            }
    return idlest;
}

static bool evict_column(int64_t used_before) {
    TableColumn *column = idlest_column(&(size_t){0});

    if (!column || column->device_used_at >= used_before)
        return false;
    column_leave_device(column);
    return true;
}

static size_t evictable_bytes(Place place) {
    size_t bytes = 0;

    WITH_CACHE_LOCK () {
        if (place == PLACE_HOST)
            bytes = evictable_host_bytes(INT64_MAX);
        else
            idlest_column(&bytes);
    }
    return bytes;
}

static bool evict(Place place, int64_t used_before, size_t bytes) {
    bool has_evicted = false;

    WITH_CACHE_LOCK ()
        has_evicted =
            place == PLACE_HOST ? evict_segments(used_before, bytes) : evict_column(used_before);
    return has_evicted;
}

const Reclaimer cache_reclaimer = {evictable_bytes, evict};

static size_t cached_bytes(void) {
    const Table *table;
    size_t bytes = 0;

    LIST_FOREACH (table, &cached_tables, link)
        bytes += table_host_bytes(table);
    return bytes;
}

/* By how much the cache would pass its share of the host, if it grew by `growth`. */
static size_t excess_bytes(size_t growth) {
    size_t bytes = cached_bytes() + growth, limit = store_limit_to_keep(PLACE_HOST);

    return bytes - LESSER(bytes, limit);
}

static bool make_room(size_t growth, int64_t used_before) {
    for (size_t excess; (excess = excess_bytes(growth)) > 0;)
        if (!evict_segments(used_before, excess))
            return false;
    return true;
}

static int64_t displaces_before(const Scan *load) {
    return load->open.purpose == PURPOSE_LOAD ? INT64_MAX
                                              : load->table->used_at - IDLE_BEFORE_DISPLACEMENT_MS;
}

static bool could_make_room(const Scan *load, size_t growth) {
    return excess_bytes(growth) <= evictable_host_bytes(displaces_before(load));
}

bool admit_segment(Scan *load, size_t weight, const Segment *replaced) {
    size_t growth = weight - LESSER(weight, replaced ? replaced->weight : 0);
    bool fits =
        growth == 0 || (could_make_room(load, growth) && make_room(growth, displaces_before(load)));

    if (!fits)
        load->table->missing_room = growth;
    return fits;
}

size_t table_room(const Table *table) {
    size_t room = store_limit_to_keep(PLACE_HOST) + table_host_bytes(table) +
                  evictable_host_bytes(table->used_at - IDLE_BEFORE_DISPLACEMENT_MS);
    size_t taken = cached_bytes();

    return room - LESSER(room, taken);
}

void table_note_shortage(Table *table, size_t segment_size) {
    /* Unless the cache refused it, what failed was to hold both it and its message. */
    if (table->missing_room == 0)
        table->missing_room = 2 * segment_size;
    if (table->shortages > 0)
        table->rests_until = clock_ms() + (REST_AFTER_EVICTION_MS
                                           << LESSER(table->shortages - 1, MAX_REST_DOUBLINGS));
    table->shortages++;
}

uint32_t loadable_blocks(const Scan *load) {
    Table *table = load->table;
    bool is_unhindered = load->open.purpose == PURPOSE_LOAD || table->missing_room == 0;

    if (is_unhindered) {
        table->shortages = 0;
        table->rests_until = 0;
    }
    if (is_unhindered ||
        (clock_ms() >= table->rests_until && could_make_room(load, table->missing_room))) {
        table->missing_room = 0;
        return load->open.block_count;
    }
    for (uint32_t index = table->slot_count; index > 0; index--)
        if (table->slots[index - 1].segment)
            return LESSER(table->slots[index - 1].segment->end_block, load->open.block_count);
    return 0;
}

void cache_tidy(void) {
    WITH_CACHE_LOCK () {
        for (Table *table = LIST_FIRST(&cached_tables), *next; table; table = next) {
            next = LIST_NEXT(table, link);
            if (table->scan_count == 0 && !board_find_database(board, table->key.database))
                table_drop(table);
        }
        make_room(0, INT64_MAX);
    }
}
