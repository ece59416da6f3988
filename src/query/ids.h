// The ids by which clients name profiles, spans and traces.
#pragma once

#include "query/query.h"
#include "store/rows.h"

enum {
    PROFILE_ID_BYTES = 16
};

/**
 * A version 8 UUID made of an upload's time and source, so that it does not depend on where the
 * store keeps the upload. All its series and types share it.
 */
struct profile_id {
    uint8_t bytes[PROFILE_ID_BYTES];
};

struct profile_id profile_id_of(const struct stored_profile *profile);

/** These return NULL when out of memory. */
const char *profile_id_text(struct profile_id id, struct arena *arena);
const char *hex_id_text(const uint8_t *id, size_t size, struct arena *arena);

/** Adds the bytes of UUIDs to `set`. */
struct pyro_error *profile_ids_parse(struct string_list texts, struct intern *set);

/** Adds ids of `size` bytes, at most 16, to `set`. `what` is for the error: "span" or "trace". */
struct pyro_error *hex_ids_parse(struct string_list texts, size_t size, const char *what,
                                 struct intern *set);
