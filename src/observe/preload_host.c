#include "observe/preload_host.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "inproc/event_report.h"
#include "inproc/lock_filter.h"
#include "observe/binary.h"
#include "observe/preload_file.h"
#include "observe/preload_jit.h"
#include "observe/preload_socket.h"
#include "symbol/resolve.h"

// No ring can wake us, so we look often while any is filling fast.
enum {
    IDLE_READ_MS = 25,
    BUSY_READ_MS = 2,
    BUSY_BYTES = 32 * 1024
};
#define SWEEP_EVERY_NS (10 * NS_PER_SEC)

/** One program of one process. An exec makes a new guest. */
struct guest {
    struct preload_host *host;
    struct newcomer process;
    bool is_over;
    struct region_reader reader;
    struct event_tally tally;
    struct preload_jit jit;
};

/** What has been gathered for one kind's next collection. */
struct channel {
    struct preload_host *host;
    const struct kind *kind;
    struct pyro_profile *profile; // or NULL
    struct map modules;           // of its mappings
};

struct preload_host {
    struct preload_options options;
    struct arena text;
    char *variables[4];
    struct symbolizer *symbolizer; // used by whoever collects
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;
    atomic_uint_fast64_t sample_count;

    pthread_mutex_t lock;  // guards the rest
    struct poller *poller; // or NULL
    struct preload_socket socket;
    VEC(struct guest *) guests;
    bool has_had_guest, has_warned;
    struct binary_cache binaries;
    int64_t swept_ns;
    struct channel channels[KIND_COUNT];
};

static void channel_deinit(struct channel *channel)
{
    map_each (entry, &channel->modules)
        module_unref(entry->pointer);
    map_deinit(&channel->modules);
    profile_destroy(TAKE(channel->profile));
}

static struct module *open_image(void *context, const struct mapped_region *first_seen)
{
    struct guest *guest = context;
    preload_jit_notice(&guest->jit, first_seen);
    struct binary *binary =
        binary_cache_get(&guest->host->binaries, guest->process.pid, first_seen);
    if (!binary)
        return NULL;
    binary->users--; // the reference keeps the module, and the cache only shares it for a while
    return binary->module ? module_ref(binary->module) : NULL;
}

static bool review_sample(void *context, struct sample_event *sample)
{
    struct guest *guest = context;
    struct poller *poller = guest->host->poller;
    bool is_time = sample->header.type == EVENT_CPU || sample->header.type == EVENT_WALL;
    if (is_time && poller &&
        poller_covers(poller, guest->process.pid, (pid_t)sample->tid, sample->time_ns))
        return false;
    preload_jit_place(&guest->jit, sample);
    return true;
}

// Moves a guest's samples of one kind to its channel.
static struct pyro_error *hand_over(struct guest *guest, struct channel *channel)
{
    const struct preload_options *options = &guest->host->options;
    struct probe_settings settings = {.hz = options->hz,
                                      .heap_interval_bytes = options->heap_interval_bytes};
    if (!channel->profile)
        TRY(event_report_create(channel->kind, &settings, &channel->profile));
    struct report_options report = {MAX_PROBE_DEPTH,     NULL,
                                    guest->process.name, &channel->modules,
                                    preload_jit_locate,  &guest->jit};
    guest->jit.deadline_ns = clock_monotonic_ns() + options->naming_time_ns;
    AUTO(kind_tally_deinit)
    struct kind_tally tally = guest->tally.of_kind[kind_index(channel->kind)];
    guest->tally.of_kind[kind_index(channel->kind)] = (struct kind_tally){0};
    TRY(event_report_add(channel->profile, &tally, &guest->reader, &report));
    if (channel->kind->bit != PYRO_HEAP)
        return NULL;
    AUTO(kind_tally_deinit) struct kind_tally live = {0};
    event_tally_live_blocks(&guest->reader, !options->with_threads, &live);
    return event_report_add(channel->profile, &live, &guest->reader, &report);
}

static void guest_destroy(struct guest *guest)
{
    region_reader_deinit(&guest->reader);
    event_tally_deinit(&guest->tally);
    jit_unref(guest->jit.code);
    munmap(guest->process.region, guest->process.size);
    free(guest);
}

static void admit(struct preload_host *host, const struct newcomer *process)
{
    vec_each (earlier, &host->guests)
        (*earlier)->is_over |= (*earlier)->process.pid == process->pid;
    struct guest *guest = malloc(sizeof *guest);
    if (!guest || !vec_push(&host->guests, guest)) {
        free(guest);
        munmap(process->region, process->size);
        return;
    }
    *guest =
        (struct guest){host, *process, .tally = {host->options.kinds, !host->options.with_threads}};
    guest->reader = (struct region_reader){process->region, process->size - sizeof(struct region),
                                           open_image, guest, review_sample};
    guest->jit = (struct preload_jit){host->options.jit, process->pid};
    host->has_had_guest = true;
}

// Returns how many bytes there were.
static size_t read_guest(struct guest *guest)
{
    struct preload_host *host = guest->host;
    uint64_t samples_before = guest->reader.sample_count;
    guest->is_over |= kill(guest->process.pid, 0) && errno == ESRCH;
    preload_jit_look(&guest->jit);
    size_t len = region_read(&guest->reader, &guest->tally, guest->is_over);
    host->sample_count += guest->reader.sample_count - samples_before;
    if (guest->is_over) {
        region_settle_cpu(&guest->reader, &guest->tally);
        each_kind(kind, host->options.kinds) log_failure(
            host->options.log, LOG_LEVEL_WARN, hand_over(guest, &host->channels[kind_index(kind)]));
    }
    return len;
}

// Returns whether any ring was busy.
static bool read_all(struct preload_host *host)
{
    struct newcomer process;
    while (preload_socket_next(&host->socket, &process))
        admit(host, &process);
    bool is_busy = false;
    vec_each (guest, &host->guests)
        is_busy |= read_guest(*guest) > BUSY_BYTES;
    // Only now: a program that has exec'd may hold the only reference to its successor's maps.
    size_t kept = 0;
    vec_each (guest, &host->guests) {
        if ((*guest)->is_over)
            guest_destroy(*guest);
        else
            host->guests.items[kept++] = *guest;
    }
    host->guests.len = kept;
    if (clock_monotonic_ns() - host->swept_ns > SWEEP_EVERY_NS) {
        binary_cache_sweep(&host->binaries);
        host->swept_ns = clock_monotonic_ns();
    }
    return is_busy;
}

static void *read_until_stopped(void *argument)
{
    struct preload_host *host = argument;
    while (!host->is_stopping) {
        pthread_mutex_lock(&host->lock);
        bool is_busy = read_all(host);
        pthread_mutex_unlock(&host->lock);
        poll(NULL, 0, is_busy ? BUSY_READ_MS : IDLE_READ_MS);
    }
    return NULL;
}

static struct pyro_error *close_channel(struct channel *channel, struct channel *closed)
{
    struct preload_host *host = channel->host;
    struct pyro_error *error = NULL;
    pthread_mutex_lock(&host->lock);
    read_all(host);
    vec_each (guest, &host->guests)
        error = error ? error : hand_over(*guest, channel);
    *closed = *channel;
    *channel = (struct channel){host, channel->kind};
    pthread_mutex_unlock(&host->lock);
    return error;
}

static struct pyro_error *collect(void *context, struct pyro_profile **out)
{
    AUTO(channel_deinit) struct channel closed = {0};
    TRY(close_channel(context, &closed));
    const struct preload_host *host = closed.host;
    if (!closed.profile) // with no guest there is nothing, but a file of nothing still has types
        return event_report_create(closed.kind, &(struct probe_settings){.hz = host->options.hz},
                                   out);
    TRY(symbolizer_resolve(host->symbolizer, &closed.modules,
                           clock_monotonic_ns() + host->options.naming_time_ns, closed.profile));
    if (closed.kind->bit == PYRO_LOCK)
        TRY(lock_filter(closed.profile));
    *out = TAKE(closed.profile);
    return NULL;
}

static void stop(void *context)
{
    struct preload_host *host = ((struct channel *)context)->host;
    pthread_mutex_lock(&host->lock);
    read_all(host);
    if (!host->has_had_guest && !host->has_warned)
        log_warn(host->options.log,
                 "the preload library never started; the program may be static or "
                 "setuid, or may run in another network namespace");
    host->has_warned = true;
    pthread_mutex_unlock(&host->lock);
}

static struct pyro_error *make_variables(struct preload_host *host)
{
    AUTO(buf_deinit) struct buf library = {0};
    TRY(preload_file_install(host->options.leaves_no_file, &library));
    // Ours goes first, so that it stands in front of an allocator that is preloaded too.
    const char *others = getenv("LD_PRELOAD");
    host->variables[0] = arena_printf(&host->text, "LD_PRELOAD=%s%s%s", buf_str(&library),
                                      others ? ":" : "", others ? others : "");
    const struct preload_options *options = &host->options;
    host->variables[1] =
        arena_printf(&host->text, PRELOAD_VARIABLE "=%" PRIx64 ":%x:%x:%" PRIx64 ":%x:%s",
                     host->socket.secret, options->kinds, options->hz, options->heap_interval_bytes,
                     options->with_subprocesses ? 0 : getpid(), host->socket.name);
    // A program with AddressSanitizer would otherwise refuse to start behind another library.
    host->variables[2] = arena_printf(&host->text, "ASAN_OPTIONS=verify_asan_link_order=0:%s",
                                      getenv("ASAN_OPTIONS") ?: "");
    return host->variables[0] && host->variables[1] && host->variables[2] ? NULL
                                                                          : error_no_memory();
}

struct pyro_error *preload_host_create(const struct preload_options *options,
                                       struct preload_host **out)
{
    AUTO(preload_host_release) struct preload_host *host = calloc(1, sizeof *host);
    if (!host)
        return error_no_memory();
    host->options = *options;
    host->binaries.log = options->log;
    pthread_mutex_init(&host->lock, NULL);
    each_kind(kind, ALL_KINDS) host->channels[kind_index(kind)] = (struct channel){host, kind};
    TRY(symbolizer_create(&(struct symbolizer_options){options->log, options->cached_modules},
                          &host->symbolizer));
    TRY(preload_socket_init(&host->socket));
    TRY(make_variables(host));
    TRY(thread_start("pyro-preload", read_until_stopped, host, &host->thread));
    host->has_thread = true;
    *out = TAKE(host);
    return NULL;
}

void preload_host_destroy(struct preload_host *host)
{
    if (!host)
        return;
    host->is_stopping = true;
    if (host->has_thread)
        pthread_join(host->thread, NULL);
    vec_each (guest, &host->guests)
        guest_destroy(*guest);
    vec_deinit(&host->guests);
    for (size_t i = 0; i < KIND_COUNT; i++)
        channel_deinit(&host->channels[i]);
    binary_cache_deinit(&host->binaries);
    preload_socket_deinit(&host->socket);
    symbolizer_destroy(host->symbolizer);
    arena_deinit(&host->text);
    pthread_mutex_destroy(&host->lock);
    free(host);
}

char *const *preload_host_variables(const struct preload_host *host)
{
    return host->variables;
}

void preload_host_defer_to(struct preload_host *host, struct poller *poller)
{
    pthread_mutex_lock(&host->lock);
    host->poller = poller;
    pthread_mutex_unlock(&host->lock);
}

struct pyro_backend preload_host_backend(struct preload_host *host, const struct kind *kind)
{
    return (struct pyro_backend){.name = kind->server_name,
                                 .context = &host->channels[kind_index(kind)],
                                 .collect = collect,
                                 .stop = stop};
}

uint64_t preload_host_sample_count(const struct preload_host *host)
{
    return host->sample_count;
}
