#include "runtime/jit/map_file.h"

#include <stdio.h>

#include "base/clock.h"

enum {
    CHUNKS_PER_READ = 128,
    MAX_WHOLE_CHUNKS = 1024,
    // We hear of writes within about this long, so what is new was written no earlier.
    WRITE_LAG_MS = 15,
};

struct map_name map_file_name(enum map_format format, const struct jit_target *target)
{
    struct map_name name;
    snprintf(name.text, sizeof name.text, format == MAP_PERF ? "perf-%d.map" : "jit-%d.dump",
             target->own_pid);
    return name;
}

bool map_file_open(struct map_file *file, const struct jit_target *target, int folder_fd)
{
    if (file->fd < 0 && folder_fd >= 0)
        file->fd =
            jit_target_open_file(target, folder_fd, map_file_name(file->format, target).text);
    return file->fd >= 0;
}

static void rewind_file(struct map_file *file)
{
    map_parser_deinit(&file->parser);
    file->parser = (struct map_parser){0};
    file->offset = 0;
}

// Returns whether there may be more.
static bool read_chunks(struct map_file *file, int count)
{
    AUTO_FREE uint8_t *chunk = malloc(MAP_CHUNK_SIZE);
    __auto_type parse = file->format == MAP_PERF ? perf_map_parse : jitdump_parse;
    for (; chunk && count && !file->parser.is_broken; count--) {
        ssize_t len = pread(file->fd, chunk, MAP_CHUNK_SIZE, (off_t)file->offset);
        file->parser.now_ms = clock_monotonic_ns() / NS_PER_MS;
        // Neither format has a hole, and a file that is all hole costs its maker nothing.
        file->parser.is_broken = len > 0 && file->format == MAP_PERF && !*chunk;
        uint64_t done = len > 0 ? parse(&file->parser, chunk, (size_t)len) : 0;
        file->offset += done;
        if (!done)
            return false;
    }
    return !count;
}

bool map_file_read(struct map_file *file, enum jit_runtime runtime, struct code_table *table)
{
    struct stat status;
    int64_t now_ms = clock_monotonic_ns() / NS_PER_MS, former_ms = file->read_ms;
    if (file->fd < 0 || fstat(file->fd, &status))
        return false;
    file->read_ms = now_ms;
    uint64_t size = (uint64_t)status.st_size;
    if (size < file->offset && file->format == MAP_PERF) // it was begun afresh
        rewind_file(file);
    if (size <= file->offset)
        return false;
    double age_ms = (double)clock_wall_ns() / NS_PER_MS - (double)status.st_mtim.tv_sec * 1e3 -
                    (double)status.st_mtim.tv_nsec / NS_PER_MS;
    int64_t written_ms = now_ms - (int64_t)MIN(MAX(age_ms, 0), (double)now_ms);
    file->parser.table = table;
    file->parser.runtime = runtime;
    file->parser.since_ms = MAX(former_ms, written_ms - WRITE_LAG_MS);
    return read_chunks(file, CHUNKS_PER_READ);
}

void map_file_read_whole(struct map_file *file, enum jit_runtime runtime, int64_t since_ms,
                         struct code_table *table)
{
    rewind_file(file);
    file->parser = (struct map_parser){table, runtime, since_ms};
    read_chunks(file, MAX_WHOLE_CHUNKS);
}

void map_file_close(struct map_file *file)
{
    close_fd(&file->fd);
    rewind_file(file);
}
