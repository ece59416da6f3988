// Blobs as objects of an S3 bucket. Each is sent whole with one request, so no failure leaves a
// part of one behind, and a large one waits in a local file until then.
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "store/blob/blob.h"
#include "store/blob/bucket_reader.h"
#include "store/blob/chunk_cache.h"

enum {
    MOST_BYTES_IN_MEMORY = 4 << 20
};

struct bucket {
    struct blobs blobs;
    struct s3 *s3;
    struct bucket_reader *reader;
    char folder[];
};

struct object {
    struct blob_draft draft;
    struct buf bytes; // that follow those in the file
    int fd;           // or -1
    size_t len;
    char key[];
};

static struct bucket *bucket_of(struct blobs *blobs)
{
    return CONTAINER_OF(blobs, struct bucket, blobs);
}

static struct object *object_of(struct blob_draft *draft)
{
    return CONTAINER_OF(draft, struct object, draft);
}

static struct pyro_error *begin_object(struct blobs *blobs, const char *key,
                                       struct blob_draft **out)
{
    struct object *object = malloc(sizeof *object + strlen(key) + 1);
    if (!object)
        return error_no_memory();
    *object = (struct object){{blobs}, .fd = -1};
    memcpy(object->key, key, strlen(key) + 1);
    *out = &object->draft;
    return NULL;
}

static struct pyro_error *spill(struct object *object)
{
    const char *folder = bucket_of(object->draft.blobs)->folder;
    if (object->fd < 0)
        TRY(open_nameless_file(folder, &object->fd));
    TRY(error_wrap(fd_write_all(object->fd, object->bytes.data, object->bytes.len), "%s", folder));
    object->bytes.len = 0;
    return NULL;
}

static struct pyro_error *append_to_object(struct blob_draft *draft, const void *data, size_t len)
{
    struct object *object = object_of(draft);
    if (object->bytes.len >= MOST_BYTES_IN_MEMORY)
        TRY(spill(object));
    buf_append(&object->bytes, data, len);
    object->len += len;
    return buf_error(&object->bytes);
}

static struct pyro_error *send_object(const struct object *object, const void *data)
{
    struct bucket *bucket = bucket_of(object->draft.blobs);
    TRY(s3_put(bucket->s3, object->key, data, object->len));
    bucket_note(bucket->reader, object->key, data, object->len);
    return NULL;
}

static struct pyro_error *finish_object(struct blob_draft *draft)
{
    struct object *object = object_of(draft);
    if (object->fd < 0)
        return send_object(object, object->bytes.data);
    TRY(spill(object));
    void *data = mmap(NULL, object->len, PROT_READ, MAP_SHARED, object->fd, 0);
    if (data == MAP_FAILED)
        return error_errno(errno, "mapping %s", object->key);
    struct pyro_error *error = send_object(object, data);
    munmap(data, object->len);
    return error;
}

static void destroy_draft(struct blob_draft *draft)
{
    buf_deinit(&object_of(draft)->bytes);
    close_fd(&object_of(draft)->fd);
    free(object_of(draft));
}

static struct pyro_error *read_object(struct blobs *blobs, const char *key, uint64_t offset,
                                      void *out, size_t len)
{
    return bucket_read(bucket_of(blobs)->reader, key, offset, out, len);
}

static void expect_read(struct blobs *blobs, const char *key, uint64_t offset, uint64_t len)
{
    bucket_expect(bucket_of(blobs)->reader, key, offset, len);
}

static struct pyro_error *remove_object(struct blobs *blobs, const char *key)
{
    bucket_note(bucket_of(blobs)->reader, key, NULL, 0);
    return s3_delete(bucket_of(blobs)->s3, key);
}

static struct pyro_error *list_objects(struct blobs *blobs, const char *folder,
                                       struct pyro_error *(*visit)(void *context, const char *key),
                                       void *context)
{
    return s3_list(bucket_of(blobs)->s3, folder, visit, context);
}

static void close_bucket(struct blobs *blobs)
{
    bucket_reader_destroy(bucket_of(blobs)->reader);
    free(bucket_of(blobs));
}

struct pyro_error *blobs_open_bucket(struct s3 *s3, const char *folder, uint64_t cache_bytes,
                                     struct blobs **out)
{
    static const struct blobs_ops ops = {begin_object,  append_to_object, finish_object,
                                         destroy_draft, read_object,      expect_read,
                                         remove_object, list_objects,     close_bucket};
    AUTO_FREE struct bucket *bucket = malloc(sizeof *bucket + strlen(folder) + 1);
    if (!bucket)
        return error_no_memory();
    *bucket = (struct bucket){{&ops, .is_remote = true}, s3};
    memcpy(bucket->folder, folder, strlen(folder) + 1);
    TRY(dir_create(folder, 0700));
    TRY(bucket_reader_create(s3, folder, cache_bytes, &bucket->reader));
    *out = &TAKE(bucket)->blobs;
    return NULL;
}
