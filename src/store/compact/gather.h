// Collects what is to go into one block: the rows and series of some bundles, and one dictionary
// with just the stacks that those use.
#pragma once

#include "store/read.h"
#include "store/upkeep.h"

enum {
    MAX_INPUTS = 32
};

/** Which profiles go into the block. */
struct block_content {
    int64_t start_ms, end_ms;
    const struct store_deletion *deletion; // or NULL
    bool thins;
};

struct gathered_row {
    struct stored_profile profile; // whose `bundle` is its input
    uint32_t series;
};

/** Each has a view of its own, which stays as it is while it is read. */
struct input {
    struct store_view view;
    struct store_reader reader;
    uint32_t *stack_map; // to the block's ids
};

/** Set the first two fields of a zeroed one. It must not move. */
struct gathering {
    struct store *store;
    struct block_content content;

    struct input inputs[MAX_INPUTS];
    size_t input_count;
    VEC(struct gathered_row) rows;
    struct intern series; // their packed labels
    struct dictionary dictionary;
    VEC(uint32_t) stack_of_node;
    uint64_t vector_bytes;
    int64_t first_ms, last_ms;
};

void gathering_deinit(struct gathering *gathering);

/** There must be room for another input. A block that is damaged is PYRO_ERROR_CORRUPT. */
struct pyro_error *gathering_add(struct gathering *gathering, uint64_t bundle);

/** Returns about how much memory it takes to make the block. */
uint64_t gathering_weight(const struct gathering *gathering);
