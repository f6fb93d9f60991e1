#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"
#include "utils/syscache.h"

#include "src/compat.h"
#include "src/translator/text/collations.h"

bool is_deterministic(Oid collation) {
    return OidIsValid(collation) && get_collation_isdeterministic(collation);
}

/* From version 2.35, glibc's C.UTF-8 sorts by code points, but PostgreSQL does not know. */
static bool is_c_utf8_of_glibc(Oid collation) {
    bool is_default = collation == DEFAULT_COLLATION_OID, is_null;
    int cache = is_default ? DATABASEOID : COLLOID;
    HeapTuple row = SearchSysCache1(cache, ObjectIdGetDatum(is_default ? MyDatabaseId : collation));

    if (!row)
        return false;
    Datum provider = SysCacheGetAttr(
        // NOLINTNEXTLINE(bugprone-branch-clone): the two numbers are equal in version 15
        cache, row, is_default ? Anum_pg_database_datlocprovider : Anum_pg_collation_collprovider,
        &is_null);
    Datum locale = SysCacheGetAttr(
        cache, row, is_default ? Anum_pg_database_datcollate : Anum_pg_collation_collcollate,
        &is_null);
    char *name =
        DatumGetChar(provider) == COLLPROVIDER_LIBC && !is_null ? TextDatumGetCString(locale) : "";

    ReleaseSysCache(row);
    return __GLIBC_PREREQ(2, 35) && GetDatabaseEncoding() == PG_UTF8 &&
           (pg_strcasecmp(name, "C.UTF-8") == 0 || pg_strcasecmp(name, "C.utf8") == 0);
}

bool collation_sorts_by_bytes(Oid collation) {
    return OidIsValid(collation) &&
           (collation_has_c_order(collation) || is_c_utf8_of_glibc(collation));
}

bool collation_folds_like_ascii(Oid collation, CaseFolding folding, Alphabet alphabet,
                                bool only_ascii_matters) {
    /* Turkish and Lithuanian have their own ways with the letter i, and with an I with a grave. */
    static const char upper[] = "IJ\xc3\x8c", lower[] = "ij\xc3\xac";

    if (folding == CASE_KEPT || !OidIsValid(collation) || collation_has_c_ctype(collation))
        return OidIsValid(collation);
    return GetDatabaseEncoding() == PG_UTF8 &&
           (alphabet == ALPHABET_ASCII ? only_ascii_matters || folding != CASE_IGNORED
                                       : alphabet == ALPHABET_PLAIN_CASE && only_ascii_matters &&
                                             folding != CASE_RAISED) &&
           strcmp(str_tolower(upper, strlen(upper), collation), lower) == 0 &&
           strcmp(str_toupper(lower, strlen(lower), collation), upper) == 0;
}
