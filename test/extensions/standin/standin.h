/* A stand-in for extensions such as TimescaleDB. Each of its three files does one thing they do. */
#pragma once

#include "nodes/extensible.h"

void replace_init(void);
void expand_init(void);
void rework_init(void);

/* The relation that has the table's name with this suffix, or InvalidOid. */
Oid companion_of(Oid table, const char *suffix);

/* A path for a node that gives the rows of `like`, in its order and at its cost. */
CustomPath *make_custom_path(const Path *like, const CustomPathMethods *methods);
