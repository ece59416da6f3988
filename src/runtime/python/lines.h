// A code object's table of lines, in each of the formats that CPython has had.
#pragma once

#include "base/arena.h"
#include "base/reader.h"

struct python_lines;

/** Decodes as much of a table of CPython 3.`minor` as is sound. NULL when out of memory. */
const struct python_lines *python_lines_decode(struct reader table, unsigned minor,
                                               uint32_t first_line, struct arena *arena);

/** Returns the line of a byte offset in the code. One that has none gets the line before. */
uint32_t python_lines_find(const struct python_lines *lines, uint64_t position);
