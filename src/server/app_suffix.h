// Pyroscope 0.37 tells what a profile measures by the end of its name, as in "shop.alloc_space".
// This is the one table between those suffixes and profile types, for uploads and for queries.
#pragma once

#include "profile/profile_type.h"

struct app_suffix {
    const char *text;
    const char *name, *sample_type, *unit; // what an upload of stacks and counts is stored as
    const char *legacy_units;              // as 0.37 calls them; "samples" are a timer's ticks

    /** Other types that it stands for, as "name:sample_type" or ":sample_type", the best first. */
    const char *also[6];
};

/** Returns the suffix that is spelled so, without its dot, or NULL. */
const struct app_suffix *app_suffix_find(const char *text);

/** Cuts a known suffix off `app`, and returns it. Without one, as in "my.app", it returns cpu's. */
const struct app_suffix *app_suffix_cut(char *app);

/**
 * Returns how well a stored type answers a query for "app.<suffix>": 0 for not at all, and more for
 * better. A service often has several, such as Go's CPU time and its count of the same samples, so
 * use only those of the highest rank. Any suffix also stands for a sample type of its own name.
 */
int app_suffix_rank(const char *suffix, const struct profile_type *type);

/** Returns the suffix under which 0.37 would list a type. It may point into `type`. */
const char *app_suffix_of(const struct profile_type *type);
