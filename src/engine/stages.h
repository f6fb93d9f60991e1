/* Runs a backend's programs over one of its scans. */
#pragma once

#include "src/engine/session.h"

/* Carries out a REQUEST_STAGES. The answer is in the scratch's current place. */
Part stages_run(Session *session, Part message);
