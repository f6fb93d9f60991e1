/* Converts to and from a time zone, by a table of its changes of offset. */
#include "postgres.h"

#include "datatype/timestamp.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#include "src/compat.h"
#include "src/translator/scalars/scalars.h"

#define UNIX_SECONDS_AT_EPOCH ((int64)(POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)
/* More than any offset. */
#define MARGIN_SECONDS ((int64)2 * SECS_PER_DAY)

/*
 * The offset at each time. For local times, each change counts from its time by the new offset:
 * so a skipped time takes the offset before, and a repeated one the offset after, as in PostgreSQL.
 */
static Term *zone_offset(const Call *call, Term *time, bool is_local) {
    pg_time_t at = time->low / USECS_PER_SEC + UNIX_SECONDS_AT_EPOCH - MARGIN_SECONDS;
    pg_time_t end = time->high / USECS_PER_SEC + UNIX_SECONDS_AT_EPOCH + MARGIN_SECONDS;
    size_t room = 16;
    int64 *changes = palloc(room * sizeof(int64)), *offsets = palloc(room * sizeof(int64));
    uint32 count = 0;

    for (long after = 0;; count++) {
        long before, latest = after;
        int before_is_summer, after_is_summer;
        /* Asked exactly at its last listed change, a zone does not go on by its rule. */
        int found =
            pg_next_dst_boundary(&(pg_time_t){at + 1}, &before, &before_is_summer, &at, &after,
                                 &after_is_summer, call->zone ? call->zone : session_timezone);

        if (found < 0)
            decline(call->translator, "the changes of the time zone cannot be read");
        if (count > 0 && before != latest)
            decline(call->translator, "the time zone changes twice at once");
        if (count == room) {
            room *= 2;
            changes = repalloc(changes, room * sizeof(int64));
            offsets = repalloc(offsets, room * sizeof(int64));
        }
        offsets[count] = before * USECS_PER_SEC;
        if (found == 0 || at > end)
            return look_up(offsets, count + 1, count_at_most(changes, count, time));
        changes[count] = (at - UNIX_SECONDS_AT_EPOCH + (is_local ? after : 0)) * USECS_PER_SEC;
        if (count > 0 && changes[count] - changes[count - 1] < MARGIN_SECONDS * USECS_PER_SEC)
            decline(call->translator, "the time zone changes twice within two days");
    }
}

Term *to_local_time(const Call *call, Term *universal) {
    return binary(OP_ADD, universal, zone_offset(call, universal, false));
}

Term *to_universal_time(const Call *call, Term *local) {
    return binary(OP_SUBTRACT, local, zone_offset(call, local, true));
}

bool zone_offsets_are_multiples(const Call *call, Term *universal, int64 step) {
    const Term *offset = zone_offset(call, universal, false);

    if (is_constant(offset))
        return offset->low % step == 0;
    for (uint32 entry = 0; entry < offset->table->count; entry++)
        if (((const int64 *)offset->table->contents)[entry] % step != 0)
            return false;
    return true;
}

/* As in PostgreSQL, an abbreviation comes first. From version 18, the session's zone has a say. */
const pg_tz *find_zone(Translator *translator, Datum name) {
    char typed[TZ_STRLEN_MAX + 1];
    int kind, offset;
    pg_tz *zone;

    text_to_cstring_buffer(DatumGetTextPP(name), typed, sizeof typed);
    decode_zone_abbreviation(downcase_truncate_identifier(typed, (int)strlen(typed), false), &kind,
                             &offset, &zone);
    if (kind == DYNTZ)
        decline(translator, "the time zone is an abbreviation whose meaning has changed");
    zone = kind == TZ || kind == DTZ ? pg_tzset_offset(-offset) : pg_tzset(typed);
    if (!zone)
        decline(translator, "the time zone is not known");
    return zone;
}
