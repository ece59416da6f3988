// What each interpreter's folder gives to the rest of runtime/.
#pragma once

#include "runtime/image.h"
#include "runtime/runtime.h"

/** The names of some code. All memory comes from the arena that describe() is given. */
struct code_names {
    const char *name; // with its class, as the language writes it
    const char *file; // or NULL
    uint32_t first_line;
    const void *lines; // for find_line()
};

enum fitness {
    FITNESS_UNKNOWN, // the interpreter has not got far enough to tell
    FITNESS_GOOD,
    FITNESS_BAD
};

struct language {
    enum language_id id;
    const char *name; // "Python"
    const char *spy;  // "pyspy"

    /**
     * Looks at a file, and sets engine->version if it holds this interpreter. An error means that
     * it does but cannot be read, and is the one message that the user gets. Most files hold none,
     * so the first test must be cheap.
     */
    struct pyro_error *(*recognise)(const struct image *image, struct engine *engine);

    /** Fills in runtime->plan. The process may not have run any code yet, or may be gone. */
    void (*plan)(struct runtime *runtime);

    /** Checks the layout against the live process. It is asked until it knows, and may plan anew.
     */
    enum fitness (*validate)(struct runtime *runtime);

    /** Appends the threads. False if their list was changing. Names may cost far more. */
    bool (*list_threads)(struct runtime *runtime, bool with_names, runtime_threads *out);

    /** Reads the names of a frame's code. False if that is gone, or no longer meets the `check`. */
    bool (*describe)(struct runtime *runtime, const struct runtime_frame *frame,
                     struct arena *arena, struct code_names *out);

    /** Returns the line of a frame that has been described, or 0. It may read fixed memory. */
    uint32_t (*find_line)(struct runtime *runtime, const struct code_names *names,
                          const struct runtime_frame *frame);

    /** Names a frame from the texts that its step asked for. NULL if no step asks. */
    bool (*name_kept)(const struct runtime_frame *frame, const struct kept_texts *texts,
                      struct arena *arena, struct named_frame *out);

    /** Whether a native function of the interpreter only passes calls on, and is best left out. */
    bool (*is_plumbing)(const char *function);
};

extern const struct language python_language, ruby_language, php_language;
