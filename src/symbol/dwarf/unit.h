// The units of a file's DWARF, and the entries in them.
#pragma once

#include "base/map.h"
#include "symbol/dwarf/abbreviations.h"
#include "symbol/dwarf/lines.h"

struct dwarf_file {
    struct sections sections;
    struct dwarf_file *alt; // what dwz moved shared parts to; it may be empty
    range_list spans;       // of the units in .debug_info, as far as they have been needed
    struct map units;       // those that are open: an offset -> struct unit *
};

/** An entry's offset, and that of the one that it lies in. */
struct link {
    uint64_t start, parent;
};

struct unit {
    struct dwarf_file *file;
    struct encoding encoding;
    uint64_t start, root, end; // offsets in .debug_info; `root` is the first entry's
    struct abbreviations abbreviations;
    struct value attributes[ATTR_COUNT]; // the root's

    // Filled on first need, and freed with the unit.
    bool has_index, has_lines;
    range_list functions;     // owned by their entries' offsets
    VEC(struct link) parents; // of functions and what they lie in, unless that is the root
    struct line_table lines;
};

struct entry {
    struct unit *unit;
    uint64_t offset, tag;
    struct value attributes[ATTR_COUNT];
};

/** Returns the unit that begins at an offset, or NULL. It stays open until units_close(). */
struct unit *unit_open(struct dwarf_file *file, uint64_t start);
void units_close(struct dwarf_file *file);

/** Adds the next unit to file->spans. False if there is none. */
bool units_find_next(struct dwarf_file *file);

/** Returns a copy of a string, or NULL. */
const char *unit_string(const struct unit *unit, struct value value, struct arena *strings);

bool entry_read(struct unit *unit, uint64_t offset, struct entry *out);

/** Replaces an entry by its ATTR_ORIGIN, which may be in any unit. False leaves it as it is. */
bool entry_follow_origin(struct entry *entry);

enum {
    MAX_ENTRY_DEPTH = 256
};

/** Goes through an entry and all that lie in it, each before its children. */
struct walk {
    struct unit *unit;
    struct cursor cursor;
    size_t depth; // of the latest entry, which is 0 for the first
    size_t next_depth;
};

struct walk walk_from(struct unit *unit, uint64_t offset);
bool walk_next(struct walk *walk, struct entry *out);
