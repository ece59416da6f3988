#include "symbol/inquiry.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "symbol/locations.h"
#include "symbol/module_parts.h"

static const int64_t HANG_NS = 30 * NS_PER_SEC;
static const int64_t FAIR_CHANCE_NS = 2 * NS_PER_SEC; // any sooner, the deadlines were just short
static const int64_t RESTART_PAUSE_NS = 10 * NS_PER_SEC;

struct pyro_error *inquiry_init(struct inquiry *inquiry, const struct log *log)
{
    inquiry->log = log;
    return child_process_init(&inquiry->child);
}

void inquiry_deinit(struct inquiry *inquiry)
{
    child_process_deinit(&inquiry->child);
}

static void pause_starts(struct inquiry *inquiry, struct pyro_error *cause)
{
    log_failure(inquiry->log, inquiry->warned ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
                error_advise(error_wrap(cause, "starting the reader of symbols"),
                             "frames stay unnamed until pyrometer can run its own executable"));
    inquiry->warned = true;
    inquiry->next_start_ns = clock_monotonic_ns() + RESTART_PAUSE_NS;
}

static bool start_child(struct inquiry *inquiry)
{
    if (clock_monotonic_ns() < inquiry->next_start_ns)
        return false;
    struct pyro_error *error = child_process_start(&inquiry->child);
    if (error)
        pause_starts(inquiry, error);
    return !error;
}

static void blame(struct inquiry *inquiry, struct binary *binary, const char *how)
{
    bool was_dwarf = inquiry->request.detail == DETAIL_DWARF;
    binary->safe_detail = was_dwarf ? DETAIL_SYMBOLS : DETAIL_NONE;
    log_warn(inquiry->log, "reading the %s of %s %s; its frames will have no %s",
             was_dwarf ? "DWARF" : "symbols", inquiry->module_name, how,
             was_dwarf ? "lines or inlined calls" : "names");
}

// Stores a reply's answers. A child that talks nonsense is stopped, and counts as dead.
static struct pyro_error *take_answers(struct inquiry *inquiry, struct reader reply,
                                       struct binary *binary, enum child_outcome *outcome)
{
    const struct request *request = &inquiry->request;
    for (size_t i = 0; reader_left(&reply); i++) {
        struct source_frames frames;
        if (i == request->count || !answer_read(&reply, &frames)) {
            child_process_stop(&inquiry->child);
            *outcome = CHILD_DIED;
            break;
        }
        if (!name_cache_put(&binary->names, request->queries[i].elf_vaddr, request->detail,
                            &frames))
            return error_no_memory();
    }
    return NULL;
}

// `binary` is NULL if it has been forgotten since the request.
static struct pyro_error *receive(struct inquiry *inquiry, struct binary *binary, int64_t until_ns,
                                  enum child_outcome *outcome)
{
    struct reader reply;
    *outcome =
        child_process_receive(&inquiry->child, MIN(until_ns, inquiry->sent_ns + HANG_NS), &reply);
    inquiry->is_owed = *outcome == CHILD_LATE;
    if (*outcome == CHILD_UNUSABLE)
        pause_starts(inquiry, reply.len ? error_new(PYRO_ERROR_OTHER, "%.*s",
                                                    (int)MIN(reply.len, 200), reply.data)
                                        : error_new(PYRO_ERROR_OTHER, "it ended at once"));
    return *outcome == CHILD_ANSWERED && binary ? take_answers(inquiry, reply, binary, outcome)
                                                : NULL;
}

static void abandon(struct inquiry *inquiry, struct binary *binary)
{
    if (binary && inquiry->child.greeted &&
        clock_monotonic_ns() - inquiry->sent_ns >= FAIR_CHANCE_NS)
        blame(inquiry, binary, "took too long");
    child_process_stop(&inquiry->child);
    inquiry->is_owed = false;
}

struct pyro_error *inquiry_settle(struct inquiry *inquiry, struct binaries *binaries,
                                  int64_t until_ns)
{
    if (!inquiry->is_owed)
        return NULL;
    struct binary *binary = binaries_find_key(binaries, inquiry->request.key);
    enum child_outcome outcome;
    TRY(receive(inquiry, binary, until_ns, &outcome));
    if (outcome == CHILD_LATE)
        abandon(inquiry, binary);
    return NULL;
}

// Returns the index of the first address from `at` on that lacks this detail.
static size_t skip_known(const struct batch *batch, size_t at, enum detail detail)
{
    while (at < batch->addresses.len &&
           name_cache_detail(&batch->binary->names, batch->addresses.items[at]) >= detail)
        at++;
    return at;
}

// A file that was overwritten would give the names of other code.
static bool batch_lacks(const struct batch *batch, enum detail detail)
{
    return detail <= batch->binary->safe_detail &&
           (detail < DETAIL_DWARF ||
            debug_files_have_dwarf(&batch->binary->files, batch->module)) &&
           skip_known(batch, 0, detail) < batch->addresses.len &&
           !module_has_changed(batch->module);
}

static void send_request(struct inquiry *inquiry, const struct batch *batch, size_t at,
                         enum detail detail)
{
    const char *path = module_path(batch->module);
    struct request *request = &inquiry->request;
    *request = (struct request){
        .key = batch->binary->key, .detail = detail, .is_vdso = module_is_vdso(batch->module)};
    for (; at < batch->addresses.len && request->count < MAX_QUERIES;
         at = skip_known(batch, at + 1, detail)) {
        uint64_t elf_vaddr = batch->addresses.items[at];
        request->queries[request->count++] =
            (struct query){elf_vaddr, function_start_in_module(batch->module, elf_vaddr)};
    }
    const struct debug_files *files = &batch->binary->files;
    const struct elf_file *binary = module_elf(batch->module);
    AUTO_CLOSE int copy = binary->bytes ? fd_of_bytes(binary->bytes, binary->size) : -1;
    const int fds[FILE_COUNT] = {[FILE_BINARY] = binary->bytes ? copy : binary->fd,
                                 [FILE_DEBUG] = files->debug ? files->debug->fd : -1,
                                 [FILE_ALT] = files->alt ? files->alt->fd : -1};
    child_process_send(&inquiry->child, request, fds);
    inquiry->sent_ns = clock_monotonic_ns();
    snprintf(inquiry->module_name, sizeof inquiry->module_name, "%s", path);
}

struct pyro_error *inquiry_ask(struct inquiry *inquiry, const struct batch *batch,
                               enum detail detail, int64_t until_ns)
{
    struct binary *binary = batch->binary;
    if (!batch_lacks(batch, detail))
        return NULL;
    bool has_died = false;
    for (size_t at = 0; (at = skip_known(batch, at, detail)) < batch->addresses.len;) {
        if (detail > binary->safe_detail || inquiry->is_owed || clock_monotonic_ns() >= until_ns ||
            !start_child(inquiry))
            break;
        send_request(inquiry, batch, at, detail);
        enum child_outcome outcome;
        TRY(receive(inquiry, binary, until_ns, &outcome));
        if (outcome == CHILD_LATE && clock_monotonic_ns() >= inquiry->sent_ns + HANG_NS)
            abandon(inquiry, binary);
        // The first death may be someone's kill, or the memory of other modules: try a new child.
        if (outcome == CHILD_DIED && has_died)
            blame(inquiry, binary, "crashed or ran out of memory");
        has_died |= outcome == CHILD_DIED;
    }
    return NULL;
}
