// An interpreter as a file holds it, which is an engine, and as a process runs it: a runtime.
//
// Threads: one at a time for an engine and all its runtimes.
#pragma once

#include "base/arena.h"
#include "base/log.h"
#include "base/vec.h"
#include "runtime/remote.h"
#include "runtime/walk.h"

struct image;

struct code_range {
    uint64_t start, end;
};

struct engine {
    const struct language *language;
    char version[32]; // such as "3.13.1 free-threaded"

    /** The elf_vaddrs of its loop: the functions of which each call runs one entry. */
    VEC(struct code_range) loops;

    /** If code that it compiles into shared memory runs in the loop's frame: a place in the loop.
     */
    uint64_t compiled_stand_in;

    struct arena memory;
    void *own; // the language's, in `memory`

    // The rest belongs to engine.c.
    char *refusal; // why its frames cannot be read, or NULL
    bool has_told;
    unsigned references;
};

/** Gives NULL for a file that holds no interpreter. The engine does not keep the image. */
struct pyro_error *engine_recognise(const struct image *image, struct engine **out);
struct engine *engine_ref(struct engine *engine);
void engine_unref(struct engine *engine);

bool engine_is_loop(const struct engine *engine, uint64_t elf_vaddr);

struct runtime {
    struct engine *engine;
    pid_t pid;
    uint64_t bias; // runtime_addr - bias is the elf_vaddr
    struct remote *memory;
    struct walk_plan plan;
    void *own; // the language's; NULL at first, and given to free() at the end

    struct runtime_state *state; // belongs to runtime.c
};

enum {
    THREAD_NAME_SIZE = 64
};

struct runtime_thread {
    uint64_t address; // for `thread` of a struct walk
    pid_t tid;        // as the process itself has it; 0 if the interpreter does not keep it
    uint64_t pthread; // its pthread_t, or 0
    char name[THREAD_NAME_SIZE]; // that the program gave it, or ""
};

typedef VEC(struct runtime_thread) runtime_threads;

/** Gives NULL for an engine that has a refusal, which it logs the first time. */
struct pyro_error *runtime_create(struct engine *engine, pid_t pid, uint64_t bias,
                                  const struct log *log, struct runtime **out);
void runtime_destroy(struct runtime *runtime);
DEFINE_RELEASE(runtime_release, struct runtime, runtime_destroy)

/** False once the layout has proved wrong, which is logged once. It may change the plan. */
bool runtime_is_usable(struct runtime *runtime);

/** The same as an error, for a runtime that has no log. */
struct pyro_error *runtime_check_layout(struct runtime *runtime);

/** A frame with its names. The texts are valid UTF-8, and last until the next runtime_name(). */
struct named_frame {
    const char *name, *file;
    uint32_t first_line, line;
};

/** False if the code is gone and its names were never read. */
bool runtime_name(struct runtime *runtime, const struct runtime_frame *frame,
                  struct named_frame *out);

/** Returns what the program calls the thread with this object, or "". Answers are cached. */
const char *runtime_thread_name(struct runtime *runtime, uint64_t thread, int64_t now_ns);
