// Grafana's Profiles Drilldown finds a function's source code through JSON in its mapping's build
// id. It is made from labels when a profile is read, so that stored build ids stay plain.
#pragma once

#include "query/query.h"
#include "store/location_copier.h"

/** Returns the names of the labels that say where a service's code is. */
struct string_list source_link_labels(void);

/** If there are `labels` of those names, makes a new copier give each location such a mapping. */
struct pyro_error *link_source(struct location_copier *copier, struct series_labels labels);
