// The name tables that tenants have uploaded, one for each build id.
//
// Threads: any, each with a `struct symbols` of its own.
#pragma once

#include "format/name_table.h"
#include "store/shelf.h"

#define SYMBOLS_SHELF "symbols"

/**
 * Checks a table, and stores it durably unless the one that is there knows more. More than
 * `max_bytes` once inflated is PYRO_ERROR_LIMIT, and a bad table PYRO_ERROR_CORRUPT.
 */
struct pyro_error *symbols_put(struct store *store, const char *tenant, const struct buf *table,
                               size_t max_bytes, bool *is_stored);

/** One binary's table, open for lookups. Errors of PYRO_ERROR_CORRUPT mean that it is damaged. */
struct symbols {
    struct shelf shelf;
    struct document document; // its name is NULL if there is no table
    struct name_table table;
    struct cached_page *page; // the latest
    size_t page_index;
};

/** `out` must be zeroed, and needs symbols_close() after a failure too. */
struct pyro_error *symbols_open(struct store *store, const char *tenant, const char *build_id,
                                struct symbols *out);
void symbols_close(struct symbols *symbols);

/**
 * Gives the frames at an offset in the binary, or none. Their strings last until the next call.
 * Rising offsets are quickest.
 */
struct pyro_error *symbols_describe(struct symbols *symbols, uint64_t file_offset,
                                    struct source_frames *out);
