// A container runs before the API server hears of it. This holds back the samples whose labels wait
// for that, and adds them to the first profile after it has happened.
#pragma once

#include "profile/profile.h"
#include "workload/labeller.h"

/** Zero it but for the labeller. It serves profiles of one type. Threads: one at a time. */
struct late_labels {
    struct labeller *labeller;
    struct pyro_profile *held; // or NULL
};

/** Leaves only finished labels in `profile`. Nothing is held back from the last one. */
struct pyro_error *late_labels_settle(struct late_labels *late, bool is_last,
                                      struct pyro_profile *profile);

void late_labels_deinit(struct late_labels *late);
