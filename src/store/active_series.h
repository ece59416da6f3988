// The series and the label values that have had uploads lately, so that neither grows without end.
// It holds only hashes, and starts empty in each run.
//
// Threads: any.
#pragma once

#include "store/labels.h"
#include "store/reports.h"

/** Stands for the values of a label that has too many. */
#define LABEL_VALUE_OTHER "[other]"

struct active_series {
    size_t max_series; // of a tenant
    size_t max_values; // of one label of a service

    pthread_mutex_t lock; // guards the rest
    struct map tenants;
    int64_t swept_ms;
};

void active_series_init(struct active_series *active, size_t max_series);
void active_series_deinit(struct active_series *active);

/** Marks the labels' values as active. One for which its label has no room becomes the other. */
void active_series_cap(struct active_series *active, const struct sender *sender,
                       label_list *labels, struct remarks *remarks);

/**
 * Marks all these series as active, given their hashes, or returns false if the tenant has no room
 * for the new ones among them. With `overdraws` there is always room.
 */
bool active_series_admit(struct active_series *active, const struct sender *sender,
                         const uint64_t *series, size_t count, bool overdraws);

/** Returns how many there are, over all tenants. */
size_t active_series_count(struct active_series *active, int64_t now_ms);
