#include "store/blob/bucket_reader.h"

#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

#include "base/thread.h"
#include "base/vec.h"
#include "store/blob/chunk_cache.h"
#include "store/record.h"

enum {
    CHUNKS_PER_REQUEST = 16,
    FETCHERS = 16, // S3 takes tens of milliseconds to begin an answer
    MOST_WISHES = 8192,
    PART_OF_CACHE = 8 // what one object may take of it unasked
};

/** Chunks of one object that follow each other. */
struct run {
    struct file_key key;
    struct chunk_name first;
    size_t count;
    TAILQ_ENTRY(run) link;
};

TAILQ_HEAD(run_list, run);

struct bucket_reader {
    struct s3 *s3;
    struct chunk_cache *cache;
    uint64_t most_unasked_bytes;
    VEC(pthread_t) fetchers;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t has_wish, has_landed;
    struct run_list wishes, in_flight;
    size_t wish_count;
    bool is_stopping;
};

static struct chunk_name chunk_at(const char *key, uint64_t offset)
{
    return (struct chunk_name){fingerprint_of(key, strlen(key)), offset / CHUNK_BYTES};
}

static void keep(struct bucket_reader *reader, struct chunk_name name, const uint8_t *data,
                 size_t len)
{
    for (size_t at = 0; at < len; at += CHUNK_BYTES, name.number++)
        chunk_cache_put(reader->cache, name, data + at, MIN(len - at, CHUNK_BYTES));
}

static bool is_in_flight(const struct bucket_reader *reader, struct chunk_name name)
{
    for (const struct run *run = TAILQ_FIRST(&reader->in_flight); run; run = TAILQ_NEXT(run, link))
        if (run->first.object.low == name.object.low &&
            name.number - run->first.number < run->count)
            return true;
    return false;
}

// Returns how many chunks from `name` on are neither here nor on their way. It needs the lock.
static size_t count_missing(struct bucket_reader *reader, struct chunk_name name, uint64_t most)
{
    size_t count = 0;
    for (; count < MIN(most, CHUNKS_PER_REQUEST); count++, name.number++)
        if (is_in_flight(reader, name) || chunk_cache_has(reader->cache, name))
            break;
    return count;
}

// Called with the lock, which it lets go of meanwhile.
static struct pyro_error *fetch(struct bucket_reader *reader, const char *key, struct run *run,
                                struct buf *out)
{
    TAILQ_INSERT_TAIL(&reader->in_flight, run, link);
    pthread_mutex_unlock(&reader->lock);
    struct pyro_error *error =
        s3_get(reader->s3, key, run->first.number * CHUNK_BYTES, run->count * CHUNK_BYTES, out);
    if (!error)
        keep(reader, run->first, out->data, out->len);
    pthread_mutex_lock(&reader->lock);
    TAILQ_REMOVE(&reader->in_flight, run, link);
    pthread_cond_broadcast(&reader->has_landed);
    return error;
}

static void *grant_wishes(void *argument)
{
    struct bucket_reader *reader = argument;
    pthread_mutex_lock(&reader->lock);
    while (!reader->is_stopping) {
        AUTO_FREE struct run *wish = TAILQ_FIRST(&reader->wishes);
        if (!wish) {
            pthread_cond_wait(&reader->has_wish, &reader->lock);
            continue;
        }
        TAILQ_REMOVE(&reader->wishes, wish, link);
        reader->wish_count--;
        AUTO(buf_deinit) struct buf bytes = {0};
        if ((wish->count = count_missing(reader, wish->first, wish->count)))
            pyro_error_destroy(fetch(reader, wish->key.text, wish, &bytes)); // a read will tell
    }
    pthread_mutex_unlock(&reader->lock);
    return NULL;
}

void bucket_expect(struct bucket_reader *reader, const char *key, uint64_t offset, uint64_t len)
{
    struct chunk_name name = chunk_at(key, offset);
    uint64_t end = (offset + MIN(len, reader->most_unasked_bytes) + CHUNK_BYTES - 1) / CHUNK_BYTES;
    pthread_mutex_lock(&reader->lock);
    for (size_t count; name.number < end && reader->wish_count < MOST_WISHES;
         name.number += MAX(count, 1)) {
        count = count_missing(reader, name, end - name.number);
        struct run *wish = count ? malloc(sizeof *wish) : NULL;
        if (!wish)
            continue;
        *wish = (struct run){.first = name, count};
        snprintf(wish->key.text, sizeof wish->key.text, "%s", key);
        TAILQ_INSERT_TAIL(&reader->wishes, wish, link);
        reader->wish_count++;
        pthread_cond_signal(&reader->has_wish);
    }
    pthread_mutex_unlock(&reader->lock);
}

static void await_landing(struct bucket_reader *reader, struct chunk_name name)
{
    pthread_mutex_lock(&reader->lock);
    while (is_in_flight(reader, name))
        pthread_cond_wait(&reader->has_landed, &reader->lock);
    pthread_mutex_unlock(&reader->lock);
}

// Reads the first of `len` bytes or more of them, and sets *done to how many.
static struct pyro_error *read_some(struct bucket_reader *reader, const char *key, uint64_t offset,
                                    void *out, size_t len, size_t *done)
{
    struct run run = {.first = chunk_at(key, offset)};
    size_t skipped = offset % CHUNK_BYTES;
    *done = MIN(len, CHUNK_BYTES - skipped);
    if (chunk_cache_read(reader->cache, run.first, skipped, out, *done))
        return NULL;
    await_landing(reader, run.first);
    if (chunk_cache_read(reader->cache, run.first, skipped, out, *done))
        return NULL;

    AUTO(buf_deinit) struct buf bytes = {0};
    pthread_mutex_lock(&reader->lock);
    run.count =
        count_missing(reader, run.first, (skipped + len + CHUNK_BYTES - 1) / CHUNK_BYTES) ?: 1;
    AUTO(error_release) struct pyro_error *error = fetch(reader, key, &run, &bytes);
    pthread_mutex_unlock(&reader->lock);
    if (error && pyro_error_code(error) == ERROR_ABSENT)
        return error_new(PYRO_ERROR_CORRUPT, "%s", pyro_error_message(error));
    TRY(TAKE(error));
    *done = MIN(len, run.count * CHUNK_BYTES - skipped);
    if (bytes.len < skipped + *done)
        return error_new(PYRO_ERROR_CORRUPT, "the object is too short");
    memcpy(out, bytes.data + skipped, *done);
    return NULL;
}

struct pyro_error *bucket_read(struct bucket_reader *reader, const char *key, uint64_t offset,
                               void *out, size_t len)
{
    for (size_t at = 0, done; at < len; at += done)
        TRY(read_some(reader, key, offset + at, (uint8_t *)out + at, len - at, &done));
    return NULL;
}

void bucket_note(struct bucket_reader *reader, const char *key, const void *data, size_t len)
{
    if (!data)
        chunk_cache_forget(reader->cache, chunk_at(key, 0).object);
    else if (len <= reader->most_unasked_bytes)
        keep(reader, chunk_at(key, 0), data, len);
}

void bucket_reader_destroy(struct bucket_reader *reader)
{
    if (!reader)
        return;
    pthread_mutex_lock(&reader->lock);
    reader->is_stopping = true;
    pthread_cond_broadcast(&reader->has_wish);
    pthread_mutex_unlock(&reader->lock);
    vec_each (fetcher, &reader->fetchers)
        pthread_join(*fetcher, NULL);
    vec_deinit(&reader->fetchers);
    for (struct run *wish = TAILQ_FIRST(&reader->wishes), *next; wish; wish = next) {
        next = TAILQ_NEXT(wish, link);
        free(wish);
    }
    chunk_cache_destroy(reader->cache);
    free(reader);
}
DEFINE_RELEASE(bucket_reader_release, struct bucket_reader, bucket_reader_destroy)

struct pyro_error *bucket_reader_create(struct s3 *s3, const char *folder, uint64_t cache_bytes,
                                        struct bucket_reader **out)
{
    AUTO(bucket_reader_release) struct bucket_reader *reader = malloc(sizeof *reader);
    if (!reader)
        return error_no_memory();
    *reader = (struct bucket_reader){s3,
                                     .most_unasked_bytes = cache_bytes / PART_OF_CACHE,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .has_wish = PTHREAD_COND_INITIALIZER,
                                     .has_landed = PTHREAD_COND_INITIALIZER,
                                     .wishes = TAILQ_HEAD_INITIALIZER(reader->wishes),
                                     .in_flight = TAILQ_HEAD_INITIALIZER(reader->in_flight)};
    TRY(chunk_cache_create(folder, cache_bytes, &reader->cache));
    if (!vec_reserve(&reader->fetchers, FETCHERS))
        return error_no_memory();
    for (; reader->fetchers.len < FETCHERS; reader->fetchers.len++)
        TRY(thread_start("store-fetcher", grant_wishes, reader,
                         &reader->fetchers.items[reader->fetchers.len]));
    *out = TAKE(reader);
    return NULL;
}
