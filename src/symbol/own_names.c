#include "symbol/own_names.h"

#include <stdatomic.h>
#include <string.h>

#include "base/thread.h"
#include "profile/rewrite.h"
#include "symbol/module_parts.h"
#include "symbol/own_module.h"

enum {
    MAX_KEPT_BYTES = 32 << 20 // from one profile to the next
};

struct kept {
    struct module *module;
    struct kept *next;

    // Under the lock.
    struct own_module own;
    size_t bytes;
};

static _Atomic(struct kept *) newest; // the list only grows, so it needs no lock
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// If another thread was naming, what it was changing is abandoned. To wait for it before the fork
// could take seconds.
static void after_fork_in_child(void)
{
    if (pthread_mutex_trylock(&lock)) {
        for (struct kept *kept = newest; kept; kept = kept->next) {
            kept->own = (struct own_module){kept->module};
            kept->bytes = 0;
        }
    } else {
        pthread_mutex_unlock(&lock);
    }
    pthread_mutex_init(&lock, NULL);
}

// Early, so that it runs before the handlers that start threads in the child.
__attribute__((constructor(101))) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

struct module *own_names_keep(struct module *module)
{
    for (struct kept *kept = newest; kept; kept = kept->next) {
        if (!strcmp(module_path(kept->module), module_path(module)) &&
            module_is_same_file(kept->module, module)) {
            module_unref(module);
            return kept->module;
        }
    }
    struct kept *kept = malloc(sizeof *kept);
    if (!kept) // its frames stay as they are
        return module;
    *kept = (struct kept){module, newest, .own = {module}};
    while (!atomic_compare_exchange_weak(&newest, &kept->next, kept))
        continue;
    return module;
}

// Of files that had one path and no build id, their segments tell most apart.
static struct kept *find_kept(const struct pyro_profile *profile, const struct mapping *mapping)
{
    struct kept *found = NULL;
    for (struct kept *kept = newest; kept; kept = kept->next) {
        if (strcmp(module_path(kept->module), profile_string(profile, mapping->file)) != 0 ||
            strcmp(module_build_id(kept->module), profile_string(profile, mapping->build_id)) != 0)
            continue;
        const struct module_segment *segment = module_segment_at(kept->module, mapping->start);
        if (segment && segment->elf_vaddr + segment->size == mapping->limit)
            return kept;
        found = found ? found : kept;
    }
    return found;
}

// Unloads the largest first, which leaves the most modules loaded.
static void trim(void)
{
    for (;;) {
        size_t total = 0;
        struct kept *largest = NULL;
        for (struct kept *kept = newest; kept; kept = kept->next) {
            total += kept->bytes;
            largest = largest && largest->bytes >= kept->bytes ? largest : kept;
        }
        if (!largest || total <= MAX_KEPT_BYTES)
            return;
        own_module_unload(&largest->own);
        largest->bytes = 0;
    }
}

struct unnamed {
    uint64_t address;
    uint32_t mapping, location;
};

struct job {
    struct rewrite rewrite;
    VEC(struct unnamed) unnamed;
    uint32_t *locations; // what each of the profile's becomes; 0 until that is known
};

static void job_deinit(struct job *job)
{
    rewrite_deinit(&job->rewrite);
    vec_deinit(&job->unnamed);
    free(job->locations);
}

static int compare_unnamed(const void *left, const void *right)
{
    const struct unnamed *a = left, *b = right;
    return a->mapping != b->mapping ? COMPARE(a->mapping, b->mapping)
                                    : COMPARE(a->address, b->address);
}

static void *name_all(void *argument)
{
    struct job *job = argument;
    const struct pyro_profile *profile = job->rewrite.from;
    const struct unnamed *at = job->unnamed.items, *end = at + job->unnamed.len;
    pthread_mutex_lock(&lock);
    while (at < end) {
        uint32_t mapping = at->mapping;
        struct kept *kept = find_kept(profile, profile_mapping(profile, mapping));
        for (; at < end && at->mapping == mapping; at++)
            if (kept)
                job->locations[at->location] =
                    own_module_locate(&kept->own, at->address, job->rewrite.to);
        if (kept)
            kept->bytes = own_module_rest(&kept->own);
        trim();
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

// The caller's stack may be small, and one symbol can take the demanglers hundreds of kilobytes.
static void run_on_own_stack(struct job *job)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_t thread;
    AUTO(error_release) struct pyro_error *refusal = NULL;
    if ((refusal = thread_start("pyro-names", name_all, job, &thread)))
        name_all(job);
    else
        pthread_join(thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
}

struct pyro_error *own_names_resolve(struct pyro_profile *profile)
{
    AUTO(job_deinit) struct job job = {0};
    uint32_t count = intern_count(&profile->locations);
    for (uint32_t id = 1; id < count; id++) {
        const struct location *location = profile_location(profile, id);
        if (!location->line_count && location->mapping &&
            !vec_push(&job.unnamed, (struct unnamed){location->address, location->mapping, id}))
            return error_no_memory();
    }
    if (!job.unnamed.len)
        return NULL;
    vec_sort(&job.unnamed, compare_unnamed);
    TRY(rewrite_init(&job.rewrite, profile));
    if (!(job.locations = calloc(count, sizeof *job.locations)))
        return error_no_memory();
    run_on_own_stack(&job);
    for (uint32_t id = 1; id < count; id++)
        if (!job.locations[id])
            job.locations[id] = rewrite_location(&job.rewrite, id);
    TRY(rewrite_samples(&job.rewrite, job.locations));
    return rewrite_commit(&job.rewrite);
}
