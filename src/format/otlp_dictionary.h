// The tables that all profiles of an OTLP request share, decoded into those of one profile.
#pragma once

#include "format/otlp_message.h"
#include "profile/profile.h"

/** An attribute that makes no label has a `key` of 0. */
typedef VEC(struct label) otlp_labels;

struct otlp_dictionary {
    struct pyro_profile *tables; // borrowed

    /**
     * For each table by its field number, the id in `tables` of each entry. That of a link is a
     * label set's, and that of an attribute an index in `attributes`.
     */
    VEC(uint32_t) ids[DICTIONARY_FIELDS];
    otlp_labels attributes;
    size_t frames_left, name_bytes_left;

    // Parts of the entry that is being read.
    struct buf text;
    otlp_numbers indexes;
    VEC(struct line) lines;
    VEC(uint32_t) stack;
};

/** Reads a request's dictionary. All of `dictionary` but its `tables` must be zeroed. */
struct pyro_error *otlp_dictionary_read(struct otlp_dictionary *dictionary, struct reader request);
void otlp_dictionary_deinit(struct otlp_dictionary *dictionary);

/** Gives the id of an entry of a table, such as DICTIONARY_STACK. Entry 0 need not be there. */
struct pyro_error *otlp_find(const struct otlp_dictionary *dictionary, uint32_t table,
                             uint64_t index, uint32_t *id);

struct pyro_error *otlp_find_attribute(const struct otlp_dictionary *dictionary, uint64_t index,
                                       struct label *out);

/** Reads a KeyValue, which is how resources and scopes hold their attributes. */
struct pyro_error *otlp_read_key_value(struct otlp_dictionary *dictionary, struct reader bytes,
                                       struct label *out);
