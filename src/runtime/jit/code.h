// What we know of one process's generated code, and the reading of its maps.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/jit/hotspot.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/map_file.h"

/** What all processes of one `struct jit` have in common. */
struct jit_shared {
    struct jit_options options;
    int64_t start_ns; // since the Unix epoch
    int inotify_fd, asker_fd;
    atomic_uint table_count; // of those that share the memory
    atomic_uint told;        // a bit for each kind of finding that has been logged
};

struct jit_code {
    struct jit_shared *shared;
    unsigned references;
    struct jit_target target;             // it never changes
    atomic_int watches[MAP_FORMAT_COUNT]; // of inotify, or 0
    atomic_bool has_grown;                // one of those has fired
    atomic_bool lacks_names;              // a sample has met code that no map lists
    _Atomic int64_t refreshed_for_ns; // the deadline of the last collection that saw to its names

    // Whoever asks the runtime holds this, which comes before `lock`.
    pthread_mutex_t asking_lock;
    int64_t next_ask_ns, ask_pause_ns;
    struct pyro_error *refusal; // of the last request, or NULL
    bool has_started_maps;      // of .NET, which goes on writing them until it is told to stop

    pthread_mutex_t lock; // guards the rest
    enum jit_runtime runtime;
    struct code_table table;
    struct map_file files[MAP_FORMAT_COUNT];
    int folder_fd;  // where maps may be besides /tmp, or -1
    int working_fd; // the folder in which Node.js began, if its logs are ours; or -1
    bool owns_maps; // they exist only because of us
    bool has_map;   // one has been read
    bool has_read_program;
    int64_t looked_ns, look_pause_ns;
    struct map shapes; // by pc: a moment, above a frame_shape

    struct {
        struct mapped_region library; // it owns the path
        struct hotspot vm;            // it no longer changes once it is loaded
        unsigned tries;
        bool loses_callers;
        int64_t map_ms;         // when its latest map was written, or 0
        struct stat map_status; // of that file
        struct map methods;     // when each interpreted one was last named, by address
    } jvm;
};

/** As map_put(), for the maps above that may forget. */
struct map_entry *jit_cache_put(struct map *cache, uint64_t key);

/** NULL when out of memory. */
struct jit_code *jit_code_create(struct jit_shared *shared, pid_t pid);

/** Also removes the files that are ours. It accepts NULL. */
void jit_code_destroy(struct jit_code *code);

/** Returns whether the region told anything new. */
bool jit_code_notice(struct jit_code *code, const struct mapped_region *region);

/** Reads what is due, and returns when more will be. */
int64_t jit_code_tend(struct jit_code *code, int64_t now_ns);

// The caller of these holds `lock`.

/** Looks for files that are new, and reads them. */
void jit_code_look(struct jit_code *code);

/** Reads what open files have gained. Returns whether some of it is left. */
bool jit_code_read(struct jit_code *code);

/** Closes the files of the maps, and removes them if they are ours. */
void jit_code_drop_maps(struct jit_code *code);

bool jit_code_has_file(const struct jit_code *code, enum map_format format);
