/* CRCs by name or by parameters. */
#pragma once

#include "kernels/crc.h"

typedef struct NamedCrc {
    const char *names; /* the usual name, then aliases, separated by spaces */
    int width;
    uint64 poly, init;
    bool refin, refout;
    uint64 xorout;
} NamedCrc;

extern const NamedCrc named_crcs[];
extern const int named_crc_count;

/* With the CRC's natural byte order. */
CrcModel crc_model_of(const NamedCrc *crc);

/* Raises an error that names what is wrong. */
CrcModel crc_model_parse(const char *name_or_parameters);
