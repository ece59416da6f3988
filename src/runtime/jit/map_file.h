// A perf map or a jitdump file, read as it grows.
#pragma once

#include "runtime/jit/map_formats.h"
#include "runtime/jit/target.h"

enum map_format {
    MAP_PERF,
    MAP_JITDUMP,
    MAP_FORMAT_COUNT
};

struct map_file {
    enum map_format format;
    int fd; // or -1
    uint64_t offset;
    int64_t read_ms; // all that was written before this has been read
    struct map_parser parser;
};

struct map_name {
    char text[32];
};

struct map_name map_file_name(enum map_format format, const struct jit_target *target);

/** Opens the process's file in a folder, unless one is open. Returns whether one is now. */
bool map_file_open(struct map_file *file, const struct jit_target *target, int folder_fd);

/** Adds what is new to a table, up to a few MB. Returns whether it stopped before the end. */
bool map_file_read(struct map_file *file, enum jit_runtime runtime, struct code_table *table);

/** Adds all of a file that was written at once, as code that came after some time. */
void map_file_read_whole(struct map_file *file, enum jit_runtime runtime, int64_t since_ms,
                         struct code_table *table);

/** It can be opened again. */
void map_file_close(struct map_file *file);
