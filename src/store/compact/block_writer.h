// Makes a block of what has been gathered.
#pragma once

#include "store/compact/gather.h"

/**
 * Writes the file of block `row->id`, and sets the row's times, sizes and weight. There must be
 * rows. The gathering is used up.
 */
struct pyro_error *block_write(struct gathering *gathering, struct catalog_bundle *row);
