// The table of layouts, which has a row for each minor version and kind of build.
#pragma once

#include "runtime/python/python.h"

/** The start of _PyRuntime from 3.13. Zeroed, it stands for a version that has no such table. */
struct python_published {
    char cookie[8];
    uint64_t version, is_free_threaded;
    uint64_t offsets[253];
};

const struct python_row *python_find_row(unsigned minor, bool is_free_threaded);

/** Writes which versions have a row, for a message. */
void python_list_versions(char *out, size_t size);

/** Fills in an engine, but for its addresses. False if what is published cannot be right. */
bool python_settle_layout(const struct python_row *row, const struct python_published *table,
                          struct python_engine *out);
