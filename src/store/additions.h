// A dictionary on disk. An epoch's is a chain of records, each with the entries that it gained
// since the last. A block's is one such record, followed by the nodes of its stacks.
#pragma once

#include "base/buf.h"
#include "base/reader.h"
#include "store/dictionary.h"

/** In the order in which they are stored. An entry refers to no later table. */
enum dictionary_table {
    TABLE_STRINGS,
    TABLE_MAPPINGS,
    TABLE_FUNCTIONS,
    TABLE_LOCATIONS,
    TABLE_STACKS,
    TABLE_COUNT
};

/** How many entries each table had at some moment. */
struct dictionary_mark {
    uint32_t counts[TABLE_COUNT];
};

/** That of a new dictionary, whose entries are never stored. */
#define DICTIONARY_BUILT_IN ((struct dictionary_mark){{2, 1, 2, 2, 2}})

struct dictionary_mark dictionary_mark(const struct dictionary *dictionary);

/** Appends the entries gained since `since`, or nothing at all if there are none. */
void additions_encode(const struct dictionary *dictionary, struct dictionary_mark since,
                      struct buf *out);

/** Appends the whole of a block's dictionary. */
void dictionary_encode(const struct dictionary *dictionary, struct buf *out);

/** Fills a zeroed dictionary from that. */
struct pyro_error *dictionary_decode(struct dictionary *dictionary, struct reader encoded);

/** Rebuilds a dictionary from its records. */
struct dictionary_loader {
    struct dictionary *dictionary;

    /** How many entries may be missing, as after a lost record. Each becomes FRAME_DAMAGED. */
    size_t gap_allowed;

    VEC(uint32_t)
    ids[TABLE_STACKS]; // from stored ids to those in `symbols`; they differ after a gap
    VEC(struct line) lines;
};

/** `loader` must be zeroed, and `dictionary` just initialised. */
struct pyro_error *dictionary_loader_init(struct dictionary_loader *loader,
                                          struct dictionary *dictionary);
void dictionary_loader_deinit(struct dictionary_loader *loader);

/** Applies the next record. After PYRO_ERROR_CORRUPT, later records can still be applied. */
struct pyro_error *dictionary_loader_apply(struct dictionary_loader *loader, struct reader payload);
