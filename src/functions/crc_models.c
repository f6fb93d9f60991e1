#include "postgres.h"

#include <ctype.h>

#include "utils/builtins.h"

#include "src/functions/arguments.h"
#include "src/functions/crc_models.h"

#define MAX_DESCRIPTION_LENGTH 1000
#define SEPARATORS " \t\r\n,;="
#define PARAMETERS_HINT                                                                       \
    errhint("Write parameters like 'width=16 poly=0x8005 init=0xffff refin=true refout=true " \
            "xorout=0'.")

/* The last two are ignored, so that a line of a CRC catalogue can be pasted whole. */
enum { WIDTH, POLY, INIT, REFIN, REFOUT, XOROUT, CHECK, RESIDUE, NAME, PARAMETER_COUNT };
static const char *const parameter_names[] = {"width",  "poly",  "init",    "refin", "refout",
                                              "xorout", "check", "residue", "name"};

CrcModel crc_model_of(const NamedCrc *crc) {
    return (CrcModel){crc->poly,  crc->init,   crc->xorout, (uint8)(crc->width / 8),
                      crc->refin, crc->refout, crc->refout};
}

/* Compares one of the catalogue's names with what the user typed, by letters and digits alone. */
static bool is_same_name(const char *name, const char *typed) {
    for (;; name++, typed++) {
        name += strspn(name, "-/");
        typed += strspn(typed, "-/_ \t\r\n");
        if (*name == ' ' || *name == '\0')
            return *typed == '\0';
        if ((unsigned char)*name != pg_ascii_toupper(*typed))
            return false;
    }
}

static const NamedCrc *find_by_name(const char *typed) {
    for (int index = 0; index < named_crc_count; index++)
        for (const char *name = named_crcs[index].names; name; name = strchr(name, ' ')) {
            name += *name == ' ';
            if (is_same_name(name, typed))
                return &named_crcs[index];
        }
    raise_bad_argument(errmsg("unknown CRC \"%s\"", typed),
                       errhint("The view gpuagg_crc_algorithms lists the names. Other CRCs are "
                               "given like 'width=16 poly=0x8005 init=0xffff refin=true'."));
}

static uint64 parse_value(int parameter, const char *word) {
    bool flag;
    char *end;

    if (parameter == REFIN || parameter == REFOUT) {
        if (parse_bool(word, &flag))
            return flag;
    } else if (isdigit((unsigned char)*word)) {
        errno = 0;
        uint64 number = strtou64(word, &end, pg_strncasecmp(word, "0x", 2) == 0 ? 16 : 10);
        if (errno == 0 && *end == '\0')
            return number;
    }
    raise_bad_argument(
        errmsg("invalid value \"%s\" for CRC parameter \"%s\"", word, parameter_names[parameter]),
        PARAMETERS_HINT);
}

static bool is_listed_poly(uint64 poly, int width) {
    for (int index = 0; index < named_crc_count; index++)
        if (named_crcs[index].width == width && named_crcs[index].poly == poly)
            return true;
    return false;
}

/* Data sheets leave out 0x, and source code reverses the bits. Either would find nothing. */
static void reject_misspelt_poly(const NamedCrc *crc, const char *typed) {
    uint64 as_hex = strtou64(typed, NULL, 16);
    uint64 reversed = swap_low_bytes(flip_bits_in_bytes(crc->poly), crc->width / 8);

    if (is_listed_poly(crc->poly, crc->width))
        return;
    if (is_listed_poly(as_hex, crc->width))
        raise_bad_argument(
            errmsg("CRC polynomial %s looks hexadecimal, but lacks 0x", typed),
            errhint("Write poly=0x%s, or confirm the decimal number with check=.", typed));
    if (is_listed_poly(reversed, crc->width))
        raise_bad_argument(
            errmsg("CRC polynomial %s is a well-known one with its bits reversed", typed),
            errhint("Write poly=0x%0*llx refin=true, or confirm yours with check=.", crc->width / 4,
                    (unsigned long long)reversed));
}

static void require_check_value(const NamedCrc *crc, uint64 stated) {
    CrcSearch search = {crc_model_of(crc), .record_size = crc->width / 8, .stride = 1};

    search.model.little_endian = true; /* so that the stored bytes are the number itself */
    const CrcPlan *plan = crc_plan(&search);
    uint64 reg = crc_initial_register(&search.model);
    uint64 actual = crc_stored_value(plan, crc_update(plan, reg, (const uint8 *)"123456789", 9));
    if (actual != stated)
        raise_bad_argument(errmsg("these CRC parameters give check=0x%llx, not 0x%llx",
                                  (unsigned long long)actual, (unsigned long long)stated),
                           errhint("It is the CRC of \"123456789\". A parameter may be wrong or "
                                   "missing."));
}

/* As strtok_r, but a value in quotes may hold separators. */
static const char *next_value(char **rest) {
    char *start = *rest + strspn(*rest, SEPARATORS);
    char *quote = *start == '"' ? strchr(start + 1, '"') : NULL;

    if (!quote)
        return strtok_r(NULL, SEPARATORS, rest);
    *quote = '\0';
    *rest = quote + 1;
    return start + 1;
}

static NamedCrc parse_parameters(const char *description) {
    uint64 values[PARAMETER_COUNT] = {0};
    const char *given[PARAMETER_COUNT] = {0};
    char *rest, *name = strtok_r(pstrdup(description), SEPARATORS, &rest);

    for (; name; name = strtok_r(NULL, SEPARATORS, &rest)) {
        int parameter = match_word(cstring_to_text(name), parameter_names, PARAMETER_COUNT);
        const char *word = next_value(&rest);

        if (parameter < 0)
            raise_bad_argument(errmsg("unknown CRC parameter \"%s\"", name), PARAMETERS_HINT);
        if (!word || given[parameter])
            raise_bad_argument(errmsg("CRC parameter \"%s\" needs one value", name),
                               PARAMETERS_HINT);
        given[parameter] = word;
        if (parameter <= CHECK)
            values[parameter] = parse_value(parameter, word);
    }

    if (!given[WIDTH] || !given[POLY])
        raise_bad_argument(errmsg("a CRC needs the parameters \"width\" and \"poly\""),
                           PARAMETERS_HINT);
    if (values[WIDTH] == 0 || values[WIDTH] > 64 || values[WIDTH] % 8 != 0)
        raise_bad_argument(errmsg("CRC width " UINT64_FORMAT " is not supported", values[WIDTH]),
                           errhint("Widths are whole bytes: 8, 16, and so on to 64."));
    for (int parameter = POLY; parameter <= XOROUT; parameter++)
        if (values[parameter] > low_bits(values[WIDTH]))
            raise_bad_argument(
                errmsg("CRC parameter \"%s\" does not fit the width", parameter_names[parameter]),
                parameter == POLY
                    ? errhint("Leave out the polynomial's top bit: x^8 + x^2 + x + 1 is 0x07.")
                    : errhint("It must be at most 0x%llx.",
                              (unsigned long long)low_bits(values[WIDTH])));
    if (values[POLY] == 0)
        raise_bad_argument(errmsg("CRC parameter \"poly\" must not be zero"), PARAMETERS_HINT);

    NamedCrc crc = {.width = (int)values[WIDTH],
                    .poly = values[POLY],
                    .init = values[INIT],
                    .refin = values[given[REFIN] ? REFIN : REFOUT],
                    .refout = values[given[REFOUT] ? REFOUT : REFIN],
                    .xorout = values[XOROUT]};
    if (given[CHECK])
        require_check_value(&crc, values[CHECK]);
    else
        reject_misspelt_poly(&crc, given[POLY]);
    return crc;
}

CrcModel crc_model_parse(const char *name_or_parameters) {
    if (strlen(name_or_parameters) > MAX_DESCRIPTION_LENGTH)
        raise_bad_argument(errmsg("crc is longer than %d bytes", MAX_DESCRIPTION_LENGTH),
                           PARAMETERS_HINT);
    if (!strchr(name_or_parameters, '='))
        return crc_model_of(find_by_name(name_or_parameters));

    NamedCrc parsed = parse_parameters(name_or_parameters);
    return crc_model_of(&parsed);
}
