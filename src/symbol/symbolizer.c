#include "symbol/symbolizer.h"

#include <pthread.h>

#include "base/clock.h"
#include "symbol/inquiry.h"
#include "symbol/kernel_frames.h"
#include "symbol/locations.h"
#include "symbol/module_parts.h"

enum {
    DEFAULT_CACHED_MODULES = 256,
    DEFAULT_CACHED_BYTES = 16 << 20,
    SEARCHES_PER_DOWNLOAD = 10, // servers are asked less often than the disk
};

static const int64_t DEFAULT_SEARCH_INTERVAL_NS = 60 * NS_PER_SEC;
static const int64_t SYMBOLS_GRACE_NS = NS_PER_SEC;
static const int64_t MAX_WAIT_NS = 60 * NS_PER_SEC;

struct symbolizer {
    struct symbolizer_options options;
    struct binaries binaries;
    struct kernel_frames kernel;
    struct debuginfod *servers; // NULL unless the user named some
    struct inquiry inquiry;
};

// A call's addresses by module, without those of Go and the kernel, which need no child.
struct batches {
    VEC(struct batch) list;
    struct map index; // a module -> its place in the list, plus one
    bool needs_kernel_symbols;
};

struct pyro_error *symbolizer_create(const struct symbolizer_options *options,
                                     struct symbolizer **out)
{
    AUTO_FREE struct symbolizer *symbolizer = calloc(1, sizeof *symbolizer);
    if (!symbolizer)
        return error_no_memory();
    symbolizer->options = *options;
    if (!options->cached_modules)
        symbolizer->options.cached_modules = DEFAULT_CACHED_MODULES;
    if (!options->search_interval_ns)
        symbolizer->options.search_interval_ns = DEFAULT_SEARCH_INTERVAL_NS;
    symbolizer->kernel.log = options->log;
    symbolizer->inquiry.child.memory_bytes = options->child_bytes ?: DEFAULT_CHILD_BYTES;
    TRY(inquiry_init(&symbolizer->inquiry, options->log));
    int64_t miss_ns = SEARCHES_PER_DOWNLOAD * symbolizer->options.search_interval_ns;
    log_failure(options->log, LOG_LEVEL_WARN,
                error_wrap(debuginfod_create(options->log, miss_ns, &symbolizer->servers),
                           "ignoring DEBUGINFOD_URLS"));
    *out = TAKE(symbolizer);
    return NULL;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    inquiry_deinit(&symbolizer->inquiry);
    debuginfod_destroy(symbolizer->servers);
    kernel_frames_deinit(&symbolizer->kernel);
    binaries_deinit(&symbolizer->binaries);
    free(symbolizer);
}

static void batches_deinit(struct batches *batches)
{
    vec_each (batch, &batches->list)
        vec_deinit(&batch->addresses);
    vec_deinit(&batches->list);
    map_deinit(&batches->index);
}

static struct batch *batch_of(struct symbolizer *symbolizer, struct batches *batches,
                              struct module *module)
{
    struct map_entry *entry = map_put(&batches->index, (uintptr_t)module);
    if (entry && !entry->number) {
        struct batch batch = {module, binaries_get(&symbolizer->binaries, module)};
        if (!batch.binary || !vec_push(&batches->list, batch))
            return NULL;
        entry->number = batches->list.len;
    }
    return entry ? &batches->list.items[entry->number - 1] : NULL;
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct pyro_error *gather(struct symbolizer *symbolizer,
                                 const struct code_address *addresses, size_t count,
                                 struct batches *batches)
{
    for (const struct code_address *code = addresses; code < addresses + count; code++) {
        if (!code->module && kernel_frames_need_load(&symbolizer->kernel, code->address))
            batches->needs_kernel_symbols = true;
        struct go_frame go;
        if (!code->module || module_find_go_frame(code->module, code->address, &go))
            continue;
        struct batch *batch = batch_of(symbolizer, batches, code->module);
        if (!batch || !vec_push(&batch->addresses, code->address))
            return error_no_memory();
    }
    vec_each (batch, &batches->list)
        vec_sort(&batch->addresses, compare_addresses);
    return NULL;
}

static void search_debug_files(struct symbolizer *symbolizer, const struct batch *batch,
                               int64_t until_ns)
{
    struct binary *binary = batch->binary;
    int64_t now_ns = clock_monotonic_ns();
    // Better files empty the cache, which a file that was overwritten could not fill again.
    if ((!binary->files.awaited && now_ns < binary->next_search_ns) ||
        module_has_changed(batch->module))
        return;
    binary->next_search_ns = now_ns + symbolizer->options.search_interval_ns;
    const struct debug_servers servers = {symbolizer->servers, debuginfod_open};
    if (debug_files_search(&binary->files, batch->module, servers.client ? &servers : NULL,
                           until_ns))
        binaries_renew(&symbolizer->binaries, binary);
}

// Waiting for others may take half of the time that is left. The rest is for reading.
static int64_t halfway_to(int64_t deadline_ns)
{
    int64_t now_ns = clock_monotonic_ns();
    return now_ns + MIN((deadline_ns - now_ns) / 2, MAX_WAIT_NS);
}

// It can take two downloads in turn: a debug file, and then the dwz file that it names.
static void find_files(struct symbolizer *symbolizer, const struct batches *batches,
                       int64_t deadline_ns)
{
    int64_t checksums_until_ns =
        MAX(halfway_to(deadline_ns), clock_monotonic_ns() + SYMBOLS_GRACE_NS);
    int64_t downloads_until_ns = halfway_to(deadline_ns);
    for (int waits = 0;; waits++) {
        vec_each (batch, &batches->list)
            search_debug_files(symbolizer, batch, checksums_until_ns);
        if (waits == 2 || !symbolizer->servers ||
            !debuginfod_wait(symbolizer->servers, downloads_until_ns))
            return;
    }
}

// Every module gets symbols before any gets DWARF, which is slower and more likely to fail.
static struct pyro_error *fill_caches(struct symbolizer *symbolizer, const struct batches *batches,
                                      int64_t deadline_ns)
{
    struct inquiry *inquiry = &symbolizer->inquiry;
    TRY(inquiry_settle(inquiry, &symbolizer->binaries, halfway_to(deadline_ns)));
    find_files(symbolizer, batches, deadline_ns);
    int64_t grace_ns = clock_monotonic_ns() + SYMBOLS_GRACE_NS;
    vec_each (batch, &batches->list)
        TRY(inquiry_ask(inquiry, batch, DETAIL_SYMBOLS, MAX(deadline_ns, grace_ns)));
    vec_each (batch, &batches->list)
        TRY(inquiry_ask(inquiry, batch, DETAIL_DWARF, deadline_ns));
    return NULL;
}

static void *load_kernel_symbols(void *kernel)
{
    kernel_frames_load(kernel);
    return NULL;
}

// The kernel takes about as long to list its symbols as the child does for libc, so overlap them.
static struct pyro_error *load_names(struct symbolizer *symbolizer, const struct batches *batches,
                                     int64_t deadline_ns)
{
    pthread_t thread;
    bool has_thread = batches->needs_kernel_symbols &&
                      !pthread_create(&thread, NULL, load_kernel_symbols, &symbolizer->kernel);
    struct pyro_error *error = fill_caches(symbolizer, batches, deadline_ns);
    if (has_thread)
        pthread_join(thread, NULL);
    else if (batches->needs_kernel_symbols)
        kernel_frames_load(&symbolizer->kernel);
    return error;
}

static uint32_t locate(struct symbolizer *symbolizer, const struct code_address *code,
                       struct batches *batches, struct pyro_profile *profile)
{
    if (!code->module)
        return kernel_frames_locate(&symbolizer->kernel, code->address, profile);
    struct source_frames frames;
    frames.count = 0;
    if (!go_table_describe(module_go_table(code->module), code->address, &frames)) {
        const struct batch *batch = batch_of(symbolizer, batches, code->module);
        if (batch)
            name_cache_get(&batch->binary->names, code->address, &frames);
    }
    return location_in_module(profile, code->module, code->address, &frames);
}

struct pyro_error *symbolizer_locate(struct symbolizer *symbolizer,
                                     const struct code_address *addresses, size_t count,
                                     int64_t deadline_ns, struct pyro_profile *profile,
                                     uint32_t *locations)
{
    if (!count)
        return NULL;
    AUTO(batches_deinit) struct batches batches = {0};
    TRY(gather(symbolizer, addresses, count, &batches));
    TRY(load_names(symbolizer, &batches, deadline_ns ? deadline_ns : INT64_MAX));
    for (size_t i = 0; i < count; i++)
        locations[i] = locate(symbolizer, &addresses[i], &batches, profile);
    binaries_trim(&symbolizer->binaries, symbolizer->options.cached_modules,
                  symbolizer->options.cached_bytes ?: DEFAULT_CACHED_BYTES);
    return profile_error(profile);
}
