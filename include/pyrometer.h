/*
 * Pyrometer: CPU, wall, heap and lock profiles from inside a process.
 *
 *     #include <pyrometer.h>
 *     PYRO_PROFILE_SCOPE("profile.html", NULL); // profiles until the scope ends
 *
 * Link with `pkg-config --libs pyrometer`, or CMake's pyrometer::pyrometer.
 *
 * A function that can fail returns a struct pyro_error, or NULL on success, and writes its results
 * through its last parameters, which it leaves alone on failure. The library never aborts, or
 * prints unasked. Nothing here is signal-safe. Unless it says otherwise, a function copies what it
 * is given, and may be called from any thread, one call at a time for each object.
 *
 * A struct that begins with `size` may grow. Zero it, set `size` to its sizeof and then the fields
 * that you need, or use its macro, which in C++ too takes ".field = value" in any order. Zero
 * always means the default, and so does a NULL for options. Other structs never change.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef PYROMETER_H
#define PYROMETER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PYRO_API __attribute__((visibility("default")))

/** The version of this header. */
#define PYRO_VERSION "0.1.0"

/** Returns the version of the library in use, as a static string. Threads: any. */
PYRO_API const char *pyro_version(void);

/* ---- Errors ---- */

/** What kind of thing went wrong. Later versions may add codes. */
enum pyro_error_code {
    PYRO_ERROR_OTHER = 1,
    PYRO_ERROR_NO_MEMORY = 2,
    PYRO_ERROR_INVALID = 3,     /**< A bad option, argument or request. */
    PYRO_ERROR_CORRUPT = 4,     /**< Bytes that are not what their format says. */
    PYRO_ERROR_NOT_FOUND = 5,   /**< No such file, process or object. */
    PYRO_ERROR_PERMISSION = 6,  /**< The system or a server refused. */
    PYRO_ERROR_UNSUPPORTED = 7, /**< Valid, but not possible with this version or host. */
    PYRO_ERROR_LIMIT = 8,       /**< Larger than a stated limit. */
    PYRO_ERROR_UNAVAILABLE = 9, /**< May succeed when tried again. */
};

/** A failure. Ownership: whoever receives one frees it with pyro_error_destroy(). */
struct pyro_error;

/** Returns the error's kind. Threads: any. */
PYRO_API enum pyro_error_code pyro_error_code(const struct pyro_error *error);

/** Returns one line that says what was attempted and why it failed. It lives as long as `error`. */
PYRO_API const char *pyro_error_message(const struct pyro_error *error);

/** Frees an error. NULL is allowed. */
PYRO_API void pyro_error_destroy(struct pyro_error *error);

/** Returns a new error, for a backend or a callback of yours to return. */
PYRO_API struct pyro_error *pyro_error_create(enum pyro_error_code code, const char *message);

/* ---- Profiles ---- */

/** Stacks with values. Ownership: whoever receives one frees it with pyro_profile_destroy(). */
struct pyro_profile;

/** A column of values, named as in pprof: {"cpu", "nanoseconds"}, {"alloc_space", "bytes"}. */
struct pyro_value_type {
    const char *type, *unit;
};

struct pyro_tag {
    const char *name, *value;
};

/** One function of a stack. What is unknown is "" or 0; frames that you pass may have NULL too. */
struct pyro_frame {
    const char *name;        /**< Demangled. "" until the profile is resolved. */
    const char *system_name; /**< As in the binary, when that differs. */
    const char *file;
    const char *module;   /**< The path of the binary. */
    const char *build_id; /**< The binary's, in hex. */
    uint64_t address;     /**< As the binary's ELF file has it. */
    uint32_t line;
    uint32_t is_inlined; /**< 1 if it was inlined into the next frame, whose address it shares. */
};

/** A stack, and what it cost. */
struct pyro_sample {
    size_t size;
    struct pyro_frame *frames; /**< Leaf first. */
    size_t frame_count;
    int64_t *values; /**< One for each of the profile's types. */
    struct pyro_tag *tags;
    size_t tag_count;
    const char *thread_name;
    uint64_t thread_id;
};

struct pyro_profile_info {
    size_t size;
    const struct pyro_value_type *types; /**< They live as long as the profile. */
    size_t type_count;
    int64_t start_ns; /**< Since the Unix epoch. */
    int64_t duration_ns;
    double achieved_hz; /**< Samples per second of CPU or wall time; 0 for other profiles. */
};

/** Makes an empty profile, for a backend to fill. It needs at least one type. */
PYRO_API struct pyro_error *pyro_profile_create(const struct pyro_value_type *types,
                                                size_t type_count, struct pyro_profile **out);

/** Frees a profile. NULL is allowed. */
PYRO_API void pyro_profile_destroy(struct pyro_profile *profile);

/** Adds a sample. Its values are added to those of any that is otherwise equal. */
PYRO_API struct pyro_error *pyro_profile_add(struct pyro_profile *profile,
                                             const struct pyro_sample *sample);

/** Fills in `info`, whose `size` you have set. */
PYRO_API struct pyro_error *pyro_profile_describe(struct pyro_profile *profile,
                                                  struct pyro_profile_info *info);

/** Calls `visit` for each sample until it returns false. The sample lasts for that call. */
PYRO_API struct pyro_error *
pyro_profile_walk(const struct pyro_profile *profile,
                  bool (*visit)(void *context, const struct pyro_sample *sample), void *context);

/**
 * Rewrites each sample. `edit` may change the arrays in place, shorten them, or point any field at
 * memory of its own that lasts until its next call. It returns false to drop the sample. Samples
 * that become equal merge. On error the profile is unchanged.
 */
PYRO_API struct pyro_error *
pyro_profile_edit(struct pyro_profile *profile,
                  bool (*edit)(void *context, struct pyro_sample *sample), void *context);

/** Names the frames of a report that was taken with PYRO_REPORT_UNRESOLVED. Again does nothing. */
PYRO_API struct pyro_error *pyro_profile_resolve(struct pyro_profile *profile);

enum pyro_format {
    PYRO_FORMAT_PPROF = 1,   /**< .pb.gz; gzipped, and the only one that holds every type */
    PYRO_FORMAT_FOLDED,      /**< .folded */
    PYRO_FORMAT_SPEEDSCOPE,  /**< .speedscope.json */
    PYRO_FORMAT_SVG,         /**< .svg */
    PYRO_FORMAT_HTML,        /**< .html */
    PYRO_FORMAT_PPROF_PLAIN, /**< pprof, not gzipped */
};

struct pyro_write_opts {
    size_t size;
    const char *sample_type; /**< The column for formats that hold one, such as "inuse_space". */
    const char *title;
};
#define PYRO_WRITE_OPTS(...) PYRO_SIZED_(pyro_write_opts, __VA_ARGS__)

/** Writes the format that the path's ending picks. The file is replaced whole or not at all. */
PYRO_API struct pyro_error *pyro_profile_write(const struct pyro_profile *profile, const char *path,
                                               const struct pyro_write_opts *opts);

/** Writes to memory, with a NUL after the `len` bytes. Ownership: free *data with free(). */
PYRO_API struct pyro_error *pyro_profile_encode(const struct pyro_profile *profile,
                                                enum pyro_format format,
                                                const struct pyro_write_opts *opts, void **data,
                                                size_t *len);

/* ---- The profiler ---- */

/** What can be profiled, with the types of each one's profile. Combine them with |. */
enum pyro_kind {
    PYRO_CPU = 1,  /**< samples, cpu */
    PYRO_WALL = 2, /**< samples, wall: running and waiting threads alike */
    PYRO_HEAP = 4, /**< alloc_objects, alloc_space, inuse_objects, inuse_space */
    PYRO_LOCK = 8, /**< contentions and delay by waiter; holder_contentions and holder_delay */
};

enum pyro_profiler_flag {
    /** Heap and lock profiles get only what the pyro_record_ calls give them. */
    PYRO_PROFILER_NO_HOOKS = 1,
    /** Samples carry no thread name or id, so that equal stacks of all threads merge. */
    PYRO_PROFILER_NO_THREADS = 2,
    /** CPU samples come from timers, even where perf events are allowed. */
    PYRO_PROFILER_NO_PERF_EVENTS = 4,
    /**
     * Stacks are those of Python, Ruby or PHP, in place of native ones. They are read from memory
     * while the threads run on, in this process or in `pid`. For CPU and wall profiles only.
     */
    PYRO_PROFILER_INTERPRETER = 8,
    /** With PYRO_PROFILER_INTERPRETER: a Python thread counts only while it holds the GIL. */
    PYRO_PROFILER_GIL_ONLY = 16,
    /** With PYRO_PROFILER_INTERPRETER: the process's descendants too, present and future. */
    PYRO_PROFILER_SUBPROCESSES = 32,
    /** In place of their thread, samples have the tag thread_name, or thread_id, or both. */
    PYRO_PROFILER_TAG_THREAD_NAME = 64,
    PYRO_PROFILER_TAG_THREAD_ID = 128,
};

struct pyro_profiler_opts {
    size_t size;
    uint32_t kinds;               /**< Of enum pyro_kind. 0: PYRO_CPU */
    uint32_t flags;               /**< Of enum pyro_profiler_flag. */
    uint32_t hz;                  /**< For CPU and wall profiles, up to 10,000. 0: 100 */
    uint32_t max_depth;           /**< Up to 8,192. 0: 1,024 */
    uint64_t heap_interval_bytes; /**< The mean distance between heap samples. 0: 512 KiB */
    uint64_t lock_interval_ns;    /**< Shorter waits are sampled, longer all kept. 0: 100 µs */
    /**
     * Parts of library paths, ending with NULL. CPU samples inside such a library become one frame,
     * "[blocklisted]". No library needs this to be safe.
     */
    const char *const *blocklist;
    int64_t pid; /**< With PYRO_PROFILER_INTERPRETER: the process to profile. 0: this one */
};
#define PYRO_PROFILER_OPTS(...) PYRO_SIZED_(pyro_profiler_opts, __VA_ARGS__)

/**
 * Gathers samples of every thread. Several may run at once: they then share the highest rate that
 * any of them asked for. In a forked child a profiler runs on, and starts out empty. One with a
 * `pid` or PYRO_PROFILER_SUBPROCESSES is empty and stopped there, as the parent's does its work.
 */
struct pyro_profiler;

/** Ownership: free *out with pyro_profiler_destroy() or pyro_profiler_finish(). */
PYRO_API struct pyro_error *pyro_profiler_start(const struct pyro_profiler_opts *opts,
                                                struct pyro_profiler **out);

enum pyro_report_flag {
    /** The next report of this kind begins where this one ends. In-use values are not affected. */
    PYRO_REPORT_RESET = 1,
    /** Frames get no names yet, which is quick. See pyro_profile_resolve(). */
    PYRO_REPORT_UNRESOLVED = 2,
};

/** Returns one kind's profile since the start or the last reset. The profiler goes on. */
PYRO_API struct pyro_error *pyro_profiler_report(struct pyro_profiler *profiler,
                                                 enum pyro_kind kind, uint32_t flags,
                                                 struct pyro_profile **out);

/** Stops gathering. What was gathered can still be reported. */
PYRO_API void pyro_profiler_stop(struct pyro_profiler *profiler);

/** Stops and frees a profiler. NULL is allowed. */
PYRO_API void pyro_profiler_destroy(struct pyro_profiler *profiler);

/**
 * Stops a profiler, writes its profile as pyro_profile_write() does, and frees it, also on error.
 * Several kinds go to a file each: "app.svg" becomes "app.cpu.svg", "app.heap.svg" and so on.
 */
PYRO_API struct pyro_error *pyro_profiler_finish(struct pyro_profiler *profiler, const char *path);

/* ---- Tags of the calling thread ---- */

/**
 * Tags this thread's samples until the matching pyro_tag_pop(). Tags nest, and of two with one name
 * the inner wins. Returns false, and tags nothing, if the thread's tags would pass 2 KB or the name
 * is empty; it still needs its pop. It works before, during and after profiling.
 */
PYRO_API bool pyro_tag_push(const char *name, const char *value);

/** The same for the tags span_id and, unless `trace_id` is NULL, trace_id. One pop ends both. */
PYRO_API bool pyro_span_push(const uint8_t span_id[8], const uint8_t trace_id[16]);

/** Undoes this thread's latest push, if there is one. */
PYRO_API void pyro_tag_pop(void);

/* ---- Allocators and locks of your own. These do nothing unless that kind is profiled. ---- */

/** Call it for every allocation, after making it. The sampling is done here. */
PYRO_API void pyro_record_alloc(const void *pointer, size_t size);

/** Call it for every free, before the memory can be handed out again. */
PYRO_API void pyro_record_free(const void *pointer);

/** The caller has just waited this long for a lock. */
PYRO_API void pyro_record_lock_wait(int64_t delay_ns);

/** The caller has just released a lock, which kept others waiting this long in all. */
PYRO_API void pyro_record_lock_hold(int64_t delay_ns);

/* ---- The agent ---- */

/**
 * A source of profiles. An agent calls it from one thread at a time. Only `name` and `collect` are
 * required.
 */
struct pyro_backend {
    size_t size;
    const char *name; /**< Of its profiles on the server, such as "process_cpu" or "memory". */
    void *context;
    struct pyro_error *(*start)(void *context);
    /** Gives what was gathered since the previous call, or leaves *out NULL. The agent frees it. */
    struct pyro_error *(*collect)(void *context, struct pyro_profile **out);
    /** One more `collect` follows. */
    void (*stop)(void *context);
    /**
     * In a forked child, before fork() returns: forget the parent's samples, and go on. The fork
     * may have come in the middle of `collect`, so set up afresh any lock that it takes.
     */
    void (*after_fork)(void *context);
    void (*destroy)(void *context);
};
#define PYRO_BACKEND(...) PYRO_SIZED_(pyro_backend, __VA_ARGS__)

/** Fills in `backend`, whose `size` you have set, with our profiler of one kind. */
PYRO_API struct pyro_error *pyro_backend_of_profiler(enum pyro_kind kind,
                                                     const struct pyro_profiler_opts *opts,
                                                     struct pyro_backend *backend);

enum pyro_log_level {
    PYRO_LOG_DEBUG,
    PYRO_LOG_INFO,
    PYRO_LOG_WARN,
    PYRO_LOG_ERROR
};

/** An `on_log` that prints a line for each message. It ignores `context`. */
PYRO_API void pyro_log_to_stderr(void *context, enum pyro_log_level level, const char *message);

/**
 * What is left 0 or NULL comes from the variable named beside it, with PYROMETER_ or PYROSCOPE_ in
 * front, and else is the default. Profiles go to each of server, folder and callback that is set.
 */
struct pyro_agent_opts {
    size_t size;
    const char *application_name; /**< APPLICATION_NAME; "shop" or "shop{env=prod}" */
    const struct pyro_tag *tags;  /**< TAG, as name=value,name=value; ends with a NULL name */

    /** SERVER_ADDRESS. With no other destination: http://localhost:4040 */
    const char *server_address;
    const char *auth_token;          /**< AUTH_TOKEN */
    const char *basic_auth_user;     /**< BASIC_AUTH_USER */
    const char *basic_auth_password; /**< BASIC_AUTH_PASSWORD */
    const char *tenant_id;           /**< TENANT_ID */
    const char *const *headers;      /**< HTTP_HEADER; "Name: value" lines that end with NULL */
    const char *ca_file;             /**< CA_FILE; to trust in place of the system's */

    const char *folder; /**< OUTPUT_FOLDER; gets a pprof file per profile */

    /** Gets each profile, which lasts for the call. `tags` ends with a NULL name. */
    void (*on_profile)(void *context, const char *name, const struct pyro_tag *tags,
                       struct pyro_profile *profile);
    /** Gets messages, such as a failed upload. Both callbacks run on the agent's thread. */
    void (*on_log)(void *context, enum pyro_log_level level, const char *message);
    void *context;
    int64_t log_level; /**< The least enum pyro_log_level that `on_log` gets. 0: all */

    int64_t upload_interval_ns; /**< UPLOAD_INTERVAL; 10 s */
    int64_t stop_timeout_ns;    /**< STOP_TIMEOUT; how long stopping may wait for a server. 3 s */

    /**
     * Our own backends: one for each of its kinds (PROFILE, as cpu,heap), at its rate
     * (SAMPLE_RATE), and with no threads unless it asks for them as tags. An agent that has been
     * given neither kinds nor any backend when it starts profiles the CPU.
     */
    const struct pyro_profiler_opts *profiler;
};
#define PYRO_AGENT_OPTS(...) PYRO_SIZED_(pyro_agent_opts, __VA_ARGS__)

/**
 * Collects from backends at a steady interval, and delivers their profiles in the background. One
 * that is running at exit() is stopped. In a forked child it runs on, with the child's samples.
 */
struct pyro_agent;

/** Checks the options, and starts nothing. Ownership: free *out with pyro_agent_destroy(). */
PYRO_API struct pyro_error *pyro_agent_create(const struct pyro_agent_opts *opts,
                                              struct pyro_agent **out);

/** Adds a backend to an agent that is not running. The agent destroys it, also on error. */
PYRO_API struct pyro_error *pyro_agent_add_backend(struct pyro_agent *agent,
                                                   const struct pyro_backend *backend);

/** Sets a tag on every profile from the current one on. A NULL value removes it. Threads: any. */
PYRO_API struct pyro_error *pyro_agent_set_tag(struct pyro_agent *agent, const char *name,
                                               const char *value);

/** Starts the backends. An agent that was stopped can start again. */
PYRO_API struct pyro_error *pyro_agent_start(struct pyro_agent *agent);

/** Stops the backends and sends the partial profiles. The error says what was not delivered. */
PYRO_API struct pyro_error *pyro_agent_stop(struct pyro_agent *agent);

/** Stops and frees an agent. NULL is allowed. */
PYRO_API void pyro_agent_destroy(struct pyro_agent *agent);

/* ---- /debug/pprof/ ---- */

/**
 * Serves profiles over HTTP as Go programs do, for `go tool pprof` and scrapers. In a forked child
 * it is closed, and can only be destroyed.
 */
struct pyro_endpoint;

/**
 * Listens on `address`, such as "localhost:6060"; port 0 takes a free one. CPU and wall profiles
 * are taken on request. Heap and lock profiles are served if `opts` has those kinds, which then run
 * all the time. Ownership: free *out with pyro_endpoint_destroy().
 */
PYRO_API struct pyro_error *pyro_endpoint_start(const char *address,
                                                const struct pyro_profiler_opts *opts,
                                                struct pyro_endpoint **out);

/** Returns the port that it listens on, or 0 in a forked child. */
PYRO_API uint16_t pyro_endpoint_port(const struct pyro_endpoint *endpoint);

/** Stops and frees an endpoint. NULL is allowed. */
PYRO_API void pyro_endpoint_destroy(struct pyro_endpoint *endpoint);

/* ---- Scopes ---- */

/**
 * PYRO_PROFILE_SCOPE(path, error, options...) profiles every thread until the enclosing block ends,
 * and then writes `path` as pyro_profiler_finish() does. exit() and longjmp() end no block.
 *
 *     struct pyro_error *error;
 *     { PYRO_PROFILE_SCOPE("app.svg", &error, .kinds = PYRO_CPU | PYRO_HEAP, .hz = 1000); ... }
 *
 * `*error` gets why starting or writing failed, or NULL. With NULL for `error`, that goes untold.
 */
#define PYRO_PROFILE_SCOPE(...) PYRO_PROFILE_SCOPE_(__VA_ARGS__, )

/** Tags this thread's samples until the enclosing block ends. See pyro_tag_push(). */
#define PYRO_TAG_SCOPE(name, value) PYRO_TAG_SCOPE_(name, value)

/* ---- What the macros are made of. Names that end in _ are not for use. ---- */

#define PYRO_PASTE_(a, b) a##b
#define PYRO_JOIN_(a, b) PYRO_PASTE_(a, b)
#define PYRO_UNIQUE_ PYRO_JOIN_(pyro_guard_, __COUNTER__)

struct pyro_scope_ {
    struct pyro_profiler *profiler;
    char *path;
    struct pyro_error **error;
};

static inline void pyro_scope_tell_(struct pyro_error **to, struct pyro_error *error)
{
    if (to)
        *to = error;
    else
        pyro_error_destroy(error);
}

static inline struct pyro_scope_ pyro_scope_begin_(const char *path, struct pyro_error **error,
                                                   const struct pyro_profiler_opts *opts)
{
    struct pyro_scope_ scope = {NULL, path ? __builtin_strdup(path) : NULL, error};
    pyro_scope_tell_(error, scope.path ? pyro_profiler_start(opts, &scope.profiler)
                            : path     ? pyro_error_create(PYRO_ERROR_NO_MEMORY, "out of memory")
                                       : pyro_error_create(PYRO_ERROR_INVALID, "the path is NULL"));
    return scope;
}

static inline void pyro_scope_end_(struct pyro_scope_ *scope)
{
    if (scope->profiler)
        pyro_scope_tell_(scope->error, pyro_profiler_finish(scope->profiler, scope->path));
    __builtin_free(scope->path);
}

#ifndef __cplusplus

static inline void pyro_tag_scope_end_(const bool *pushed)
{
    (void)pushed;
    pyro_tag_pop();
}

#define PYRO_SIZED_(type, ...) (&(struct type){.size = sizeof(struct type), __VA_ARGS__})
#define PYRO_PROFILE_SCOPE_(path, error, ...)                                                      \
    __attribute__((cleanup(pyro_scope_end_), unused)) struct pyro_scope_ PYRO_UNIQUE_ =            \
        pyro_scope_begin_(path, error, PYRO_PROFILER_OPTS(__VA_ARGS__))
#define PYRO_TAG_SCOPE_(name, value)                                                               \
    __attribute__((cleanup(pyro_tag_scope_end_), unused)) const bool PYRO_UNIQUE_ =                \
        pyro_tag_push(name, value)

#else
}

namespace pyro
{

/** PYRO_PROFILE_SCOPE as a class, for a member or a global. */
class profile_scope
{
  public:
    explicit profile_scope(const char *path, pyro_error **error = nullptr,
                           const pyro_profiler_opts *opts = nullptr) noexcept
        : scope_(pyro_scope_begin_(path, error, opts))
    {
    }
    ~profile_scope()
    {
        pyro_scope_end_(&scope_);
    }
    profile_scope(const profile_scope &) = delete;
    profile_scope &operator=(const profile_scope &) = delete;

  private:
    pyro_scope_ scope_;
};

/** PYRO_TAG_SCOPE as a class. It must end on the thread that made it. */
class tag_scope
{
  public:
    tag_scope(const char *name, const char *value) noexcept
    {
        pyro_tag_push(name, value);
    }
    ~tag_scope()
    {
        pyro_tag_pop();
    }
    tag_scope(const tag_scope &) = delete;
    tag_scope &operator=(const tag_scope &) = delete;
};

/*
 * C++ has no compound literals. Each use of an options macro has a struct of its own on each
 * thread, and puts that in front of each ".field = value". The struct lasts until that use runs
 * again.
 */
template <class Struct, int Use> static Struct &slot_() noexcept
{
    static thread_local Struct slot;
    return slot;
}

template <class Struct> Struct &reset_(Struct &slot) noexcept
{
    slot = Struct();
    return slot;
}

} // namespace pyro

#define PYRO_SET_4_(s, a, b, c, d)                                                                 \
    static_cast<void>(s a), static_cast<void>(s b), static_cast<void>(s c), static_cast<void>(s d)
#define PYRO_SET_(s, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, t, u, ...)              \
    (::pyro::reset_(s).size = sizeof s, PYRO_SET_4_(s, a, b, c, d), PYRO_SET_4_(s, e, f, g, h),    \
     PYRO_SET_4_(s, i, j, k, l), PYRO_SET_4_(s, m, n, o, p), PYRO_SET_4_(s, q, r, t, u), &s)
#define PYRO_SIZED_(type, ...)                                                                     \
    PYRO_SET_((::pyro::slot_<struct type, __COUNTER__>()), __VA_ARGS__, , , , , , , , , , , , , ,  \
              , , , , , , )
#define PYRO_PROFILE_SCOPE_(path, error, ...)                                                      \
    ::pyro::profile_scope PYRO_UNIQUE_(path, error, PYRO_PROFILER_OPTS(__VA_ARGS__))
#define PYRO_TAG_SCOPE_(name, value) ::pyro::tag_scope PYRO_UNIQUE_(name, value)

#endif

#endif
