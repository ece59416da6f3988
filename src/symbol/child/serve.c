#include "symbol/child/serve.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/map.h"
#include "symbol/child/sandbox.h"
#include "symbol/namer.h"
#include "symbol/plt.h"
#include "symbol/protocol.h"
#include "symbol/symbol_source.h"

enum {
    SOCKET = STDIN_FILENO,
    MAX_LOADED = 128,
    OWN_PAGES_FROM = 64 << 10,
    SMALL_TABLES = 1 << 20,
};

// Longer than the time between uploads, so that a module that keeps showing new code stays loaded.
static const int64_t IDLE_NS = 25 * NS_PER_SEC;

struct loaded {
    struct elf_file *files[FILE_COUNT]; // NULL where absent or unreadable
    struct namer namer;
    bool has_all_symbols;
    int64_t used_ns;
};

static void unload(struct map *modules, const struct map_entry *entry)
{
    struct loaded *module = entry->pointer;
    map_remove(modules, entry->key);
    namer_deinit(&module->namer);
    for (size_t i = 0; i < FILE_COUNT; i++)
        elf_file_close(module->files[i]);
    free(module);
    malloc_trim(0);
}

// Returns NULL if there is none but the one with the key `except`.
static const struct map_entry *least_recent(const struct map *modules, uint64_t except)
{
    const struct map_entry *oldest = NULL;
    int64_t used_ns = INT64_MAX;
    map_each (entry, modules) {
        const struct loaded *module = entry->pointer;
        if (entry->key != except && module->used_ns < used_ns) {
            oldest = entry;
            used_ns = module->used_ns;
        }
    }
    return oldest;
}

// Returns how long it is until the next module becomes idle, or -1 if none is left.
static int64_t unload_idle(struct map *modules)
{
    for (const struct map_entry *oldest; (oldest = least_recent(modules, 0));) {
        const struct loaded *module = oldest->pointer;
        int64_t left_ns = module->used_ns + IDLE_NS - clock_monotonic_ns();
        if (left_ns > 0 && modules->len <= MAX_LOADED)
            return left_ns;
        unload(modules, oldest);
    }
    return -1;
}

// Half of the memory is left for each request, whatever came before it.
static void make_room(struct map *modules, uint64_t key, size_t memory_bytes)
{
    for (const struct map_entry *oldest; (oldest = least_recent(modules, key));) {
        struct mallinfo2 heap = mallinfo2();
        if (heap.uordblks + heap.hblkhd <= memory_bytes / 2)
            return;
        unload(modules, oldest);
    }
}

// Takes ownership of the descriptors.
static struct loaded *load(struct map *modules, const struct request *request, int *fds)
{
    struct map_entry *entry = map_put(modules, request->key);
    if (entry && entry->pointer) {
        for (size_t i = 0; i < FILE_COUNT; i++)
            close_fd(&fds[i]);
    } else if (entry && (entry->pointer = calloc(1, sizeof(struct loaded)))) {
        struct loaded *module = entry->pointer;
        for (size_t i = 0; i < FILE_COUNT; i++)
            if (fds[i] >= 0)
                pyro_error_destroy(elf_file_open(fds[i], &module->files[i]));
    }
    return entry ? entry->pointer : NULL;
}

// Loading and sorting a large table costs as much as searching its file dozens of times. That pays
// only when a request is full, and so more are likely to follow.
static bool is_worth_loading(const struct loaded *module, const struct request *request,
                             size_t memory_bytes)
{
    const struct elf_file *debug = module->files[FILE_DEBUG];
    uint64_t bytes =
        symbol_source_bytes(module->files[FILE_BINARY]) + (debug ? symbol_source_bytes(debug) : 0);
    return bytes <= (request->count == MAX_QUERIES ? memory_bytes / 8 : SMALL_TABLES);
}

static bool load_symbols(struct loaded *module, const struct request *request, size_t memory_bytes)
{
    const struct elf_file *binary = module->files[FILE_BINARY];
    if (!binary || module->has_all_symbols)
        return true;
    symbol_table_deinit(&module->namer.symbols);
    module->has_all_symbols = is_worth_loading(module, request, memory_bytes);
    if (!module->has_all_symbols) {
        uint64_t elf_vaddrs[MAX_QUERIES];
        for (size_t i = 0; i < request->count; i++)
            elf_vaddrs[i] = plt_named_after(binary, request->queries[i].elf_vaddr);
        if (!symbol_table_focus(&module->namer.symbols, elf_vaddrs, request->count))
            return false;
    }
    namer_load_symbols(&module->namer, binary, module->files[FILE_DEBUG], request->is_vdso);
    return true;
}

// Returns a namer that borrows the module's, and that reads no more than is asked for.
static struct namer namer_for(struct loaded *module, enum detail detail, size_t dwarf_bytes)
{
    struct elf_file **files = module->files;
    if (detail == DETAIL_DWARF && !module->namer.dwarf)
        module->namer.dwarf = dwarf_open(files[files[FILE_DEBUG] ? FILE_DEBUG : FILE_BINARY],
                                         files[FILE_ALT], dwarf_bytes);
    struct namer namer = module->namer;
    if (detail != DETAIL_DWARF)
        namer.dwarf = NULL;
    return namer;
}

static bool send_packet(const void *data, size_t len)
{
    return TEMP_FAILURE_RETRY(send(SOCKET, data, len, MSG_NOSIGNAL)) > 0;
}

static bool answer_request(struct map *modules, size_t memory_bytes)
{
    struct request request;
    int fds[FILE_COUNT];
    if (!request_receive(SOCKET, &request, fds))
        return false;
    make_room(modules, request.key, memory_bytes);
    struct loaded *module = load(modules, &request, fds);
    if (!module || !load_symbols(module, &request, memory_bytes))
        return false;
    AUTO(buf_deinit) struct buf reply = {0};
    struct namer namer = namer_for(module, request.detail, memory_bytes / 8 * 7);
    size_t fitting = 0;
    for (size_t i = 0; i < request.count && reply.len < MAX_REPLY; i++) {
        AUTO(arena_deinit) struct arena strings = {0};
        struct source_frames frames;
        const struct query *query = &request.queries[i];
        namer_describe(&namer, query->elf_vaddr, query->function_start, &strings, &frames);
        answer_write(&reply, &frames);
        fitting = reply.len <= MAX_REPLY ? reply.len : fitting;
    }
    module->used_ns = clock_monotonic_ns();
    return !reply.failed && send_packet(reply.data, fitting);
}

static void serve(size_t memory_bytes)
{
    struct map modules = {0};
    for (bool ok = send_packet(CHILD_GREETING, strlen(CHILD_GREETING)); ok;) {
        int64_t left_ns = unload_idle(&modules);
        struct timespec timeout = timespec_of_ns(left_ns);
        struct pollfd input = {.fd = SOCKET, .events = POLLIN};
        if (ppoll(&input, 1, left_ns < 0 ? NULL : &timeout, NULL) > 0)
            ok = answer_request(&modules, memory_bytes);
    }
}

struct pyro_error *symbol_child_serve(size_t memory_bytes)
{
    int type = 0;
    if (getsockopt(SOCKET, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) ||
        type != SOCK_SEQPACKET)
        return error_new(PYRO_ERROR_INVALID, "\"" CHILD_COMMAND "\" is started by the profiler "
                                             "itself; see \"pyrometer --help\" for commands");
    prctl(PR_SET_NAME, "pyrometer-names", 0, 0, 0); // rather than "exe"
    mallopt(M_MMAP_THRESHOLD, OWN_PAGES_FROM);      // so that freeing a large block returns it
    struct pyro_error *error = sandbox_enter(SOCKET, memory_bytes);
    if (error) // in place of the greeting, for the parent to show
        send_packet(pyro_error_message(error), strlen(pyro_error_message(error)));
    else
        serve(memory_bytes);
    _exit(error != NULL);
}
