// Retention for uploaded symbols.
#pragma once

#include "base/error.h"

struct store;

/** Deletes the tables that are older than `horizon_ms`, and that no block needs. */
struct pyro_error *symbols_expire(struct store *store, int64_t horizon_ms);
