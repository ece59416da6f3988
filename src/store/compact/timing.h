// What a block records about the time for which each profile speaks.
#pragma once

#include "store/compact/gather.h"

/** Sets `weight_ms` of one type's rows to that time, as far as these rows tell it. */
struct pyro_error *rows_weigh(struct gathered_row *rows, size_t count);

/**
 * Gives the weighed rows of each source and slot of time one time, duration and count, so that they
 * can be added up to one profile per series.
 */
void rows_thin(struct gathered_row *rows, size_t count, bool is_in_use);
