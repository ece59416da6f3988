// Turns tallied samples into a profile whose frames are not named yet.
#pragma once

#include "inproc/probe/probe.h"
#include "inproc/region_reader.h"
#include "profile/profile.h"

struct report_options {
    uint32_t max_depth;
    const char *const *blocklist; // ends with NULL; or NULL
    const char *root_frame;       // a name to put under every stack; or NULL
    struct map *modules;          // if set, gains a reference to each mapping's module, by its id

    /** Names a frame of generated code that has a detail; or NULL. */
    uint32_t (*locate_generated)(void *context, struct pyro_profile *profile, uint64_t address,
                                 uint64_t detail);
    void *context;
};

/** Makes an empty profile with a kind's columns. */
struct pyro_error *event_report_create(const struct kind *kind,
                                       const struct probe_settings *settings,
                                       struct pyro_profile **out);

/** Adds one kind of a tally, whose frames refer to the reader's images. */
struct pyro_error *event_report_add(struct pyro_profile *profile, const struct kind_tally *tally,
                                    const struct region_reader *reader,
                                    const struct report_options *options);

/** Fills a zeroed tally with the blocks that are live, in the heap's in-use columns. */
void event_tally_live_blocks(struct region_reader *reader, bool without_threads,
                             struct kind_tally *out);
