// Where each version of Ruby keeps things. The rows come from scripts/layouts/ruby.c.
#pragma once

#include "base/macros.h"
#include "runtime/ruby/walk.h"

/** A string or an array, which has its content either inside it or on the heap. */
struct ruby_sequence_layout {
    uint32_t place_flag, embedded_value; // it is embedded if flags & place_flag has this value
    uint32_t length_mask;                // of the flags if embedded; 0 if `heap_length` serves
    uint16_t embedded, heap_length, heap_data;
};

/** Where a class has its name, and a singleton class the object that it belongs to. */
enum ruby_class_style {
    RUBY_CLASS_TABLE,  // among its instance variables, in a hash table
    RUBY_CLASS_SHAPE,  // among its instance variables, in an array that its shape describes
    RUBY_CLASS_MEMBERS // in members of their own
};

struct ruby_layout {
    uint16_t major, minor, patch;
    struct ruby_walk_layout walk;
    uint16_t thread_ractor, thread_name, context_thread;
    uint16_t body_lines, body_parent, line_entry_size;
    bool first_line_is_tagged;
    uint16_t last_operator_id;
    struct ruby_sequence_layout string, array;

    struct {
        enum ruby_class_style style;
        uint32_t singleton_flag;
        uint16_t extension, variables; // a table is at `variables` of what `extension` points to
        uint16_t path, attached;
    } class;
    struct {
        uint16_t start, bound, entries;
    } table;
    struct {
        uint16_t vm_list, size, name, next_index, parent, id_shift;
    } shape;
};

/** Gives the series' newest row that is no newer than the patch, else its oldest, else NULL. */
const struct ruby_layout *ruby_layout_find(unsigned major, unsigned minor, unsigned patch);

const struct ruby_layout *ruby_layout_oldest(void);
const struct ruby_layout *ruby_layout_newest(void);
