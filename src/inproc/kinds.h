// The kinds of profile, and what each is called and holds.
#pragma once

#include "base/error.h"

enum {
    KIND_COUNT = 4,
    ALL_KINDS = (1 << KIND_COUNT) - 1,
    MAX_COLUMNS = 4
};

struct kind {
    enum pyro_kind bit;
    const char *name;        // in flags and file names
    const char *title;       // to begin a heading
    const char *server_name; // the first part of its profile types' IDs
    struct pyro_value_type columns[MAX_COLUMNS], period_type;
    const char *default_column;
};

extern const struct kind profile_kinds[KIND_COUNT];

/** Loops over the kinds whose bits are set. */
#define each_kind(kind, bits)                                                                      \
    for (const struct kind *kind = profile_kinds; kind < profile_kinds + KIND_COUNT; kind++)       \
        if (kind->bit & (bits))

/** NULL unless exactly one known bit is set. */
const struct kind *kind_of(uint32_t bit);

static inline size_t kind_index(const struct kind *kind)
{
    return (size_t)(kind - profile_kinds);
}

/** Reads a list such as "cpu,heap". */
struct pyro_error *kinds_parse(const char *names, uint32_t *bits);
