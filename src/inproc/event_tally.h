// Sums a probe's samples by stack, thread and tags. A zeroed tally is empty and takes no kind.
#pragma once

#include "base/intern.h"
#include "inproc/kinds.h"
#include "inproc/region.h"

/** Estimates of counts have fractions, which must add up before they are rounded. */
struct event_sums {
    double column[MAX_COLUMNS];
};

struct kind_tally {
    struct intern identities; // each the part of a sample_event from its `flags` on
    VEC(struct event_sums) rows;
    struct event_sums lost;
    double unsampled_ns; // CPU time of threads that the probe never knew
};

struct event_tally {
    uint32_t kinds; // those that it takes now
    bool without_threads;
    struct kind_tally of_kind[KIND_COUNT];
    struct event_tally *next; // for whoever keeps a list
};

enum {
    IDENTITY_OFFSET = offsetof(struct sample_event, flags)
};

/** Adds a sample to every tally of a list. Its thread may be blanked on the way. */
void event_tallies_add(struct event_tally *tallies, struct sample_event *sample);

/** Adds samples of one type that never arrived. */
void event_tallies_add_lost(struct event_tally *tallies, enum event_type type, int64_t samples,
                            int64_t amount);

/** Returns how many blocks or waits a sample of the heap or of a lock stands for. */
static inline double sample_event_count(const struct sample_event *sample)
{
    return sample->extra > 0 ? (double)sample->amount / (double)sample->extra : 1;
}

/** Frees one kind's sums, and leaves them empty. */
void kind_tally_deinit(struct kind_tally *tally);
void event_tally_deinit(struct event_tally *tally);
