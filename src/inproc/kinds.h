// The kinds of profile, and what each is called and holds.
#pragma once

#include "base/error.h"

enum {
    KIND_COUNT = 5,
    ALL_KINDS = PYRO_CPU | PYRO_WALL | PYRO_HEAP | PYRO_LOCK, // that a process can take of itself
    KIND_OFF_CPU = 16,                                        // only the kernel can tell
    MAX_COLUMNS = 4
};

struct kind {
    uint32_t bit;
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

/** NULL unless exactly one bit of ALL_KINDS is set. */
const struct kind *kind_of(uint32_t bit);

static inline size_t kind_index(const struct kind *kind)
{
    return (size_t)(kind - profile_kinds);
}

/** Reads a list such as "cpu,heap", of kinds among `allowed`. */
struct pyro_error *kinds_parse(const char *names, uint32_t allowed, uint32_t *bits);

/** Makes an empty profile of CPU, wall or off-CPU time. */
struct pyro_error *kind_create_profile(const struct kind *kind, int64_t period_ns,
                                       struct pyro_profile **out);
