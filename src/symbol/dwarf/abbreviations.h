// A unit's abbreviations, which say what its entries hold. They are read as far as they are needed.
#pragma once

#include "symbol/dwarf/form.h"

/** The attributes that we keep. */
enum attribute {
    ATTR_NAME,
    ATTR_SYMBOL,
    ATTR_ORIGIN, // the abstract instance or the declaration that says more
    ATTR_DECL_LINE,
    ATTR_CALL_FILE,
    ATTR_CALL_LINE,
    ATTR_LOW_PC,
    ATTR_HIGH_PC,
    ATTR_RANGES,
    ATTR_LANGUAGE,
    ATTR_FOLDER,
    ATTR_LINES,
    ATTR_STR_OFFSETS_BASE,
    ATTR_ADDR_BASE,
    ATTR_RNGLISTS_BASE,
    ATTR_COUNT,
    ATTR_OTHER = ATTR_COUNT,
};

/** One attribute, or with no `form` a run of `constant` bytes of attributes that we skip. */
struct field {
    uint64_t constant;
    uint32_t form;
    enum attribute attribute;
};

struct abbreviation {
    uint64_t code, tag;
    size_t first_field, field_count;
    bool has_children;
};

/** Set `unread` and `encoding`, and zero the rest. */
struct abbreviations {
    struct cursor unread;
    struct encoding encoding;
    VEC(struct abbreviation) list;
    VEC(struct field) fields;
};

/** Returns NULL for an unknown code. The result is valid until the next call. */
const struct abbreviation *abbreviations_find(struct abbreviations *table, uint64_t code);
void abbreviations_deinit(struct abbreviations *table);
