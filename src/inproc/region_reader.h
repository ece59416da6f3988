// The reading end of one process's region. Whatever the region holds, this stays within bounds.
#pragma once

#include "base/map.h"
#include "base/maps_line.h"
#include "inproc/event_tally.h"
#include "symbol/module.h"

struct known_image {
    char *path;            // NULL until it is announced
    struct module *module; // NULL if it could not be opened
};

/** Zero it, then set the fields before the gap. */
struct region_reader {
    struct region *region;
    uint64_t ring_size;
    /** Returns a reference to an image's module, or NULL. */
    struct module *(*open_image)(void *context, const struct mapped_region *first_seen);
    void *context;
    /** If set, it sees each sample first, and may change it. False leaves the sample out. */
    bool (*review)(void *context, struct sample_event *sample);

    uint64_t tail, sample_count;
    VEC(struct known_image) images; // by id
    struct map blocks;              // live slot -> a copy of the sample_event that last took it
    size_t prune_at;
    int64_t cpu_ns_seen, lost_samples_seen[EVENT_TYPE_COUNT], lost_amount_seen[EVENT_TYPE_COUNT];
};

/**
 * Adds what is in the ring to a list of tallies, and returns its size in bytes. `is_over` says that
 * the process has ended, so that an event that is still half written will never be finished.
 */
size_t region_read(struct region_reader *reader, struct event_tally *tallies, bool is_over);

/** After a probe_flush() and a read, adds the process's CPU time that no sample covers. */
void region_settle_cpu(struct region_reader *reader, struct event_tally *tallies);

/** Drops from `blocks` those that have been freed. */
void region_prune_blocks(struct region_reader *reader);

/** Forgets everything but the images, for a new region of the same program. */
void region_reader_restart(struct region_reader *reader, struct region *region);

/** It leaves the region mapped. */
void region_reader_deinit(struct region_reader *reader);
