// Graphviz call graphs: a box for each function, and an arrow for each call.
#pragma once

#include "base/buf.h"
#include "profile/call_tree.h"

struct dot_options {
    const char *type, *unit; // of the values, such as "cpu" and "nanoseconds"
    size_t max_functions;    // at least 1
};

/**
 * Appends the graph of a finished tree. It keeps the functions with the most self value and those
 * with the most in total. An arrow that passes over others is dotted.
 */
struct pyro_error *dot_write(const struct call_tree *tree, const struct dot_options *options,
                             struct buf *out);
