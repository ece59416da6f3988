#include "store/epochs.h"

#include <string.h>

#include "base/hash.h"

enum {
    MS_PER_DAY = 24 * 3600 * 1000,
    IDLE_MS = 10 * 60 * 1000 // a service that is silent this long has probably stopped
};

static void epoch_destroy(struct epoch *epoch)
{
    dictionary_deinit(&epoch->dictionary);
    vec_deinit(&epoch->damaged_segments);
    pthread_rwlock_destroy(&epoch->lock);
    free(epoch->tenant);
    free(epoch->service);
    free(epoch);
}

struct epoch *epoch_create(uint64_t id)
{
    AUTO(epoch_release) struct epoch *epoch = malloc(sizeof *epoch);
    if (!epoch)
        return NULL;
    // Preferring writers keeps a stream of queries from holding up uploads.
    *epoch = (struct epoch){.id = id, .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    AUTO(error_release) struct pyro_error *err = dictionary_init(&epoch->dictionary);
    if (err)
        return NULL;
    epoch->durable = dictionary_mark(&epoch->dictionary);
    return TAKE(epoch);
}

static uint64_t service_key(const char *tenant, const char *service)
{
    return 31 * hash_bytes(tenant, strlen(tenant)) + hash_bytes(service, strlen(service));
}

// From here to the public functions, the caller holds epochs->lock.

static struct epoch_list *list_of(const struct epoch *epoch)
{
    return epoch->is_open ? &epoch->epochs->open : &epoch->epochs->closed;
}

static void enlist(struct epoch *epoch)
{
    TAILQ_INSERT_TAIL(&list_of(epoch)->by_use, epoch, by_use);
    list_of(epoch)->bytes += epoch->bytes;
}

static void unlist(struct epoch *epoch)
{
    TAILQ_REMOVE(&list_of(epoch)->by_use, epoch, by_use);
    list_of(epoch)->bytes -= epoch->bytes;
}

static struct epoch *use(struct epoch *epoch)
{
    unlist(epoch);
    enlist(epoch);
    epoch->users++;
    return epoch;
}

static bool insert(struct epochs *epochs, struct epoch *epoch)
{
    struct map_entry *entry = map_put(&epochs->by_id, epoch->id);
    if (!entry)
        return false;
    entry->pointer = epoch;
    epoch->epochs = epochs;
    epoch->bytes = dictionary_bytes(&epoch->dictionary);
    enlist(epoch);
    return true;
}

static void close_epoch(struct epoch *epoch)
{
    if (!epoch->is_open)
        return;
    map_remove(&epoch->epochs->open_by_service, service_key(epoch->tenant, epoch->service));
    unlist(epoch);
    epoch->is_open = false;
    enlist(epoch);
}

static void evict(struct epoch *epoch)
{
    close_epoch(epoch);
    unlist(epoch);
    map_remove(&epoch->epochs->by_id, epoch->id);
    epoch_destroy(epoch);
}

// Services upload in turn, so the least recent is the next to be needed. Unless one has stopped,
// take the largest, which frees the most for one dictionary written anew.
static struct epoch *open_victim(struct epochs *epochs)
{
    struct epoch *largest = NULL;
    for (struct epoch *e = TAILQ_FIRST(&epochs->open.by_use); e; e = TAILQ_NEXT(e, by_use)) {
        if (e->users)
            continue;
        if (epochs->now_ms - e->written_ms > IDLE_MS)
            return e;
        if (!largest || e->bytes > largest->bytes)
            largest = e;
    }
    return largest;
}

static struct epoch *closed_victim(struct epochs *epochs)
{
    struct epoch *epoch = TAILQ_FIRST(&epochs->closed.by_use);
    while (epoch && epoch->users)
        epoch = TAILQ_NEXT(epoch, by_use);
    return epoch;
}

// Closed epochs go first, as they can be loaded again. Open ones may keep three quarters of the
// budget even while queries hold more than the rest.
static void trim(struct epochs *epochs)
{
    while (epochs->open.bytes + epochs->closed.bytes > epochs->budget_bytes) {
        bool over_share = epochs->open.bytes > epochs->budget_bytes / 4 * 3;
        struct epoch *victim = closed_victim(epochs);
        if (!victim && over_share)
            victim = open_victim(epochs);
        if (!victim)
            return;
        evict(victim);
    }
}

static struct pyro_error *start_epoch(struct epochs *epochs, const char *tenant,
                                      const char *service, struct epoch **out)
{
    struct epoch *epoch = epoch_create(++epochs->last_id);
    if (!epoch)
        return error_no_memory();
    epoch->tenant = strdup(tenant);
    epoch->service = strdup(service);
    epoch->day = epochs->now_ms / MS_PER_DAY;
    epoch->is_open = true;
    if (!epoch->tenant || !epoch->service || !insert(epochs, epoch)) {
        epoch_destroy(epoch);
        return error_no_memory();
    }
    struct map_entry *entry = map_put(&epochs->open_by_service, service_key(tenant, service));
    if (!entry) {
        evict(epoch);
        return error_no_memory();
    }
    entry->pointer = *out = epoch;
    return NULL;
}

static struct pyro_error *find_open(struct epochs *epochs, const char *tenant, const char *service,
                                    struct epoch **out)
{
    struct epoch *epoch = map_pointer(&epochs->open_by_service, service_key(tenant, service));
    if (epoch && epoch->day == epochs->now_ms / MS_PER_DAY && !strcmp(epoch->tenant, tenant) &&
        !strcmp(epoch->service, service)) {
        *out = epoch;
        return NULL;
    }
    if (epoch)
        close_epoch(epoch);
    return start_epoch(epochs, tenant, service, out);
}

void epochs_init(struct epochs *epochs, size_t budget_bytes, size_t epoch_bytes, uint64_t last_id)
{
    *epochs = (struct epochs){PTHREAD_MUTEX_INITIALIZER, budget_bytes, epoch_bytes, last_id};
    TAILQ_INIT(&epochs->open.by_use);
    TAILQ_INIT(&epochs->closed.by_use);
}

void epochs_deinit(struct epochs *epochs)
{
    map_each (entry, &epochs->by_id)
        epoch_destroy(entry->pointer);
    map_deinit(&epochs->by_id);
    map_deinit(&epochs->open_by_service);
}

struct pyro_error *epochs_acquire_open(struct epochs *epochs, const char *tenant,
                                       const char *service, int64_t now_ms, struct epoch **out)
{
    pthread_mutex_lock(&epochs->lock);
    epochs->now_ms = now_ms;
    struct epoch *epoch = NULL;
    struct pyro_error *err = find_open(epochs, tenant, service, &epoch);
    if (epoch) {
        epoch->written_ms = now_ms;
        *out = use(epoch);
    }
    pthread_mutex_unlock(&epochs->lock);
    return err;
}

struct epoch *epochs_acquire(struct epochs *epochs, uint64_t id)
{
    pthread_mutex_lock(&epochs->lock);
    struct epoch *epoch = map_pointer(&epochs->by_id, id);
    if (epoch)
        use(epoch);
    pthread_mutex_unlock(&epochs->lock);
    return epoch;
}

struct epoch *epochs_adopt(struct epochs *epochs, struct epoch *loaded)
{
    pthread_mutex_lock(&epochs->lock);
    struct epoch *epoch = map_pointer(&epochs->by_id, loaded->id);
    if (!epoch && insert(epochs, loaded))
        epoch = loaded;
    if (epoch)
        use(epoch);
    if (epoch != loaded)
        epoch_destroy(loaded);
    trim(epochs);
    pthread_mutex_unlock(&epochs->lock);
    return epoch;
}

void epoch_put(struct epoch *epoch)
{
    if (!epoch)
        return;
    struct epochs *epochs = epoch->epochs;
    if (!epochs) {
        epoch_destroy(epoch);
        return;
    }
    pthread_mutex_lock(&epochs->lock);
    epoch->users--;
    trim(epochs);
    pthread_mutex_unlock(&epochs->lock);
}

struct pyro_error *epoch_add_stacks(struct epoch *epoch, const struct pyro_profile *profile,
                                    const bool *wanted, size_t max_depth, uint32_t *ids)
{
    pthread_rwlock_wrlock(&epoch->lock);
    struct pyro_error *err =
        dictionary_add_stacks(&epoch->dictionary, profile, wanted, max_depth, ids);
    size_t bytes = dictionary_bytes(&epoch->dictionary);
    pthread_rwlock_unlock(&epoch->lock);

    struct epochs *epochs = epoch->epochs;
    pthread_mutex_lock(&epochs->lock);
    unlist(epoch);
    epoch->bytes = MAX(epoch->bytes, bytes);
    enlist(epoch);
    if (err || bytes > epochs->epoch_bytes)
        close_epoch(epoch);
    pthread_mutex_unlock(&epochs->lock);
    return err;
}

size_t epochs_bytes(struct epochs *epochs)
{
    pthread_mutex_lock(&epochs->lock);
    size_t bytes = epochs->open.bytes + epochs->closed.bytes;
    pthread_mutex_unlock(&epochs->lock);
    return bytes;
}
