// The JSON flame graphs that /render gives and that Grafana exports.
#pragma once

#include "profile/profile.h"

/**
 * Reads a graph that is no diff into one column, whose type and unit come from its metadata. Bad
 * input is PYRO_ERROR_CORRUPT, with the line or the item.
 */
struct pyro_error *flamebearer_read(const void *data, size_t len, struct pyro_profile **out);
