// The values of attributes, in each of the forms that DWARF stores them in.
#pragma once

#include "symbol/dwarf/cursor.h"

/** What a value's number means. The "alt" file is the one that dwz moved shared parts to. */
enum value_kind {
    VALUE_NONE,
    VALUE_NUMBER,
    VALUE_ADDRESS,
    VALUE_ADDRESS_INDEX,
    VALUE_RANGES_INDEX,
    VALUE_ENTRY, // an offset in the unit
    VALUE_FAR_ENTRY,
    VALUE_ALT_ENTRY,
    VALUE_STRING, // an offset in `section`
    VALUE_ALT_STRING,
    VALUE_STRING_INDEX,
};

struct value {
    uint64_t number;
    enum value_kind kind;
    enum dwarf_section section;
};

enum {
    ADDRESS_SIZE = 8
};

/** What the sizes of forms depend on. */
struct encoding {
    uint16_t version;
    uint8_t offset_size;
};

/** Returns how many bytes every value of a form takes, or -1 if that varies or is unknown. */
int form_fixed_size(uint64_t form, struct encoding encoding);

/** Reads a value, which is VALUE_NONE if we have no use for its form. An unknown form fails. */
struct value form_read(struct cursor *c, uint64_t form, struct encoding encoding);
