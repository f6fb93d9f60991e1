/*
 * A checksum of the sources, which the Makefile writes. An upgrade replaces the library and the
 * engine under a running server, and only processes of one build agree on the shared structures.
 */
#pragma once

#include <stdint.h>

extern const uint64_t build_id;

#define OTHER_BUILD "is from another build of gpuagg"
#define OTHER_BUILD_ADVICE "restart the server"
/* The engine's exit status under the supervisor of another build. */
#define EXIT_OTHER_BUILD 78
