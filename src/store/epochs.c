#include "store/epochs.h"

#include <string.h>

#include "base/hash.h"

enum {
    MOST_PARTS = 512 // each is a file for a query to read
};

static void epoch_destroy(struct epoch *epoch)
{
    if (!epoch)
        return;
    dictionary_deinit(&epoch->dictionary);
    intern_deinit(&epoch->series);
    pthread_rwlock_destroy(&epoch->lock);
    arena_deinit(&epoch->text);
    free(epoch);
}
DEFINE_RELEASE(epoch_release, struct epoch, epoch_destroy)

static uint64_t hash_of(struct bundle_key key)
{
    return 31 * hash_bytes(key.name, strlen(key.name)) + hash_pair(key.tenant, key.service);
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
    epoch->epochs->bytes += epoch->bytes;
}

static void unlist(struct epoch *epoch)
{
    TAILQ_REMOVE(&list_of(epoch)->by_use, epoch, by_use);
    list_of(epoch)->bytes -= epoch->bytes;
    epoch->epochs->bytes -= epoch->bytes;
}

static void close_epoch(struct epoch *epoch)
{
    if (!epoch->is_open)
        return;
    map_remove(&epoch->epochs->open_by_key, hash_of(epoch->key));
    unlist(epoch);
    epoch->is_open = false;
    enlist(epoch);
    if (!epoch->writers)
        sem_post(epoch->epochs->has_ended);
}

static bool is_in_use(const struct epoch *epoch)
{
    return epoch->readers || epoch->writers;
}

static void evict(struct epoch *epoch)
{
    close_epoch(epoch);
    unlist(epoch);
    map_remove(&epoch->epochs->by_id, epoch->id);
    epoch_destroy(epoch);
}

// Services upload in turn, so the least recent is the next to be needed. The largest frees the most
// for one dictionary written anew.
static struct epoch *largest_unused(const struct epoch_list *list)
{
    struct epoch *largest = NULL;
    for (struct epoch *e = TAILQ_FIRST(&list->by_use); e; e = TAILQ_NEXT(e, by_use))
        if (!is_in_use(e) && (!largest || e->bytes > largest->bytes))
            largest = e;
    return largest;
}

// Closed epochs go first, as they can be loaded again.
static void trim(struct epochs *epochs)
{
    while (epochs->bytes > epochs->budget_bytes) {
        struct epoch *victim = largest_unused(&epochs->closed);
        if (!victim && epochs->open.bytes > epochs->budget_bytes / 4 * 3)
            victim = largest_unused(&epochs->open);
        if (!victim)
            return;
        evict(victim);
    }
}

static struct pyro_error *start_epoch(struct epochs *epochs, struct bundle_key key, int64_t now_ms,
                                      struct epoch **out)
{
    AUTO(epoch_release) struct epoch *epoch = malloc(sizeof *epoch);
    if (!epoch)
        return error_no_memory();
    // Preferring writers keeps a stream of queries from holding up uploads.
    *epoch = (struct epoch){.id = ++epochs->last_id,
                            .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                            .durable = {DICTIONARY_BUILT_IN},
                            .epochs = epochs,
                            .opened_ms = now_ms,
                            .is_open = true};
    TRY(dictionary_init(&epoch->dictionary));
    epoch->key = (struct bundle_key){arena_strdup(&epoch->text, key.tenant),
                                     arena_strdup(&epoch->text, key.service),
                                     arena_strdup(&epoch->text, key.name)};
    bool has_key = epoch->key.tenant && epoch->key.service && epoch->key.name;
    struct map_entry *by_id = has_key ? map_put(&epochs->by_id, epoch->id) : NULL;
    struct map_entry *by_key = by_id ? map_put(&epochs->open_by_key, hash_of(key)) : NULL;
    if (!by_key) {
        map_remove(&epochs->by_id, epoch->id);
        return error_no_memory();
    }
    enlist(epoch);
    by_id->pointer = by_key->pointer = *out = TAKE(epoch);
    return NULL;
}

static struct pyro_error *find_open(struct epochs *epochs, struct bundle_key key, int64_t now_ms,
                                    struct epoch **out)
{
    struct epoch *epoch = map_pointer(&epochs->open_by_key, hash_of(key));
    if (epoch && !strcmp(epoch->key.tenant, key.tenant) &&
        !strcmp(epoch->key.service, key.service) && !strcmp(epoch->key.name, key.name)) {
        *out = epoch;
        return NULL;
    }
    if (epoch)
        close_epoch(epoch);
    return start_epoch(epochs, key, now_ms, out);
}

void epochs_init(struct epochs *epochs)
{
    pthread_mutex_init(&epochs->lock, NULL);
    TAILQ_INIT(&epochs->open.by_use);
    TAILQ_INIT(&epochs->closed.by_use);
}

void epochs_deinit(struct epochs *epochs)
{
    map_each (entry, &epochs->by_id)
        epoch_destroy(entry->pointer);
    map_deinit(&epochs->by_id);
    map_deinit(&epochs->open_by_key);
}

struct pyro_error *epochs_begin_writing(struct epochs *epochs, struct bundle_key key,
                                        int64_t now_ms, struct epoch **out)
{
    pthread_mutex_lock(&epochs->lock);
    struct epoch *epoch = NULL;
    struct pyro_error *err = find_open(epochs, key, now_ms, &epoch);
    if (epoch) {
        epoch->written_ms = now_ms;
        epoch->writers++;
        *out = epoch;
    }
    pthread_mutex_unlock(&epochs->lock);
    return err;
}

void epoch_end_writing(struct epoch *epoch)
{
    if (!epoch)
        return;
    struct epochs *epochs = epoch->epochs;
    pthread_mutex_lock(&epochs->lock);
    if (!--epoch->writers && !epoch->is_open)
        sem_post(epochs->has_ended);
    trim(epochs);
    pthread_mutex_unlock(&epochs->lock);
}

void epoch_account(struct epoch *epoch, size_t bytes, size_t stored_bytes, size_t parts)
{
    struct epochs *epochs = epoch->epochs;
    pthread_mutex_lock(&epochs->lock);
    unlist(epoch);
    epoch->bytes = MAX(epoch->bytes, bytes);
    enlist(epoch);
    epoch->stored_bytes += stored_bytes;
    epoch->parts += parts;
    // Compaction holds all that it has stored in memory.
    if (MAX(epoch->bytes, epoch->stored_bytes) > epochs->epoch_bytes || epoch->parts >= MOST_PARTS)
        close_epoch(epoch);
    pthread_mutex_unlock(&epochs->lock);
}

void epoch_start_over(struct epoch *epoch)
{
    struct epochs *epochs = epoch->epochs;
    pthread_mutex_lock(&epochs->lock);
    close_epoch(epoch);
    map_remove(&epochs->by_id, epoch->id);
    epoch->id = ++epochs->last_id;
    map_put(&epochs->by_id, epoch->id)->pointer = epoch; // there is the room of the former
    pthread_mutex_unlock(&epochs->lock);
    epoch->durable = (struct epoch_progress){DICTIONARY_BUILT_IN};
}

struct epoch *epochs_begin_reading(struct epochs *epochs, uint64_t id)
{
    pthread_mutex_lock(&epochs->lock);
    struct epoch *epoch = map_pointer(&epochs->by_id, id);
    if (epoch)
        epoch->readers++;
    pthread_mutex_unlock(&epochs->lock);
    return epoch;
}

void epoch_end_reading(struct epoch *epoch)
{
    if (!epoch)
        return;
    struct epochs *epochs = epoch->epochs;
    pthread_mutex_lock(&epochs->lock);
    epoch->readers--;
    trim(epochs);
    pthread_mutex_unlock(&epochs->lock);
}

void epochs_close_old(struct epochs *epochs, int64_t opened_by_ms, int64_t written_by_ms)
{
    pthread_mutex_lock(&epochs->lock);
    // One that never reached the disk, or that a query held, is in no catalog to be forgotten by.
    for (struct epoch *e = TAILQ_FIRST(&epochs->closed.by_use), *next; e; e = next) {
        next = TAILQ_NEXT(e, by_use);
        if (!is_in_use(e) && e->written_ms <= written_by_ms)
            evict(e);
    }
    for (struct epoch *e = TAILQ_FIRST(&epochs->open.by_use), *next; e; e = next) {
        next = TAILQ_NEXT(e, by_use);
        if (e->opened_ms <= opened_by_ms || e->written_ms <= written_by_ms)
            close_epoch(e);
    }
    pthread_mutex_unlock(&epochs->lock);
}

static bool is_being_written(struct epochs *epochs, uint64_t last_id)
{
    bool found = false;
    pthread_mutex_lock(&epochs->lock);
    for (struct epoch *e = TAILQ_FIRST(&epochs->closed.by_use); e; e = TAILQ_NEXT(e, by_use))
        found |= e->writers && e->id <= last_id;
    pthread_mutex_unlock(&epochs->lock);
    return found;
}

uint64_t epochs_end_all(struct epochs *epochs)
{
    pthread_mutex_lock(&epochs->lock);
    uint64_t last_id = epochs->last_id;
    while (!TAILQ_EMPTY(&epochs->open.by_use))
        close_epoch(TAILQ_FIRST(&epochs->open.by_use));
    pthread_mutex_unlock(&epochs->lock);
    while (is_being_written(epochs, last_id))
        usleep(1000);
    return last_id;
}

static bool has_ended(const struct epoch *epoch)
{
    return !epoch || (!epoch->is_open && !epoch->writers);
}

bool epochs_has_ended(struct epochs *epochs, uint64_t id)
{
    pthread_mutex_lock(&epochs->lock);
    bool answer = has_ended(map_pointer(&epochs->by_id, id));
    pthread_mutex_unlock(&epochs->lock);
    return answer;
}

bool epochs_list_unended(struct epochs *epochs, id_list *out)
{
    bool is_whole = true;
    pthread_mutex_lock(&epochs->lock);
    map_each (entry, &epochs->by_id)
        is_whole &= has_ended(entry->pointer) || vec_push(out, entry->key);
    pthread_mutex_unlock(&epochs->lock);
    return is_whole;
}

void epochs_forget(struct epochs *epochs, uint64_t id)
{
    pthread_mutex_lock(&epochs->lock);
    struct epoch *epoch = map_pointer(&epochs->by_id, id);
    if (epoch && !is_in_use(epoch))
        evict(epoch);
    pthread_mutex_unlock(&epochs->lock);
}
