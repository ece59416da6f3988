// Reads a bucket through the local cache, and ahead of those who say what they will need.
//
// Threads: any.
#pragma once

#include "store/s3/s3.h"

struct bucket_reader;

/** `s3` must outlive it. */
struct pyro_error *bucket_reader_create(struct s3 *s3, const char *folder, uint64_t cache_bytes,
                                        struct bucket_reader **out);
void bucket_reader_destroy(struct bucket_reader *reader);

/** These two are as in struct blobs_ops. */
struct pyro_error *bucket_read(struct bucket_reader *reader, const char *key, uint64_t offset,
                               void *out, size_t len);
void bucket_expect(struct bucket_reader *reader, const char *key, uint64_t offset, uint64_t len);

/** Tells the cache of a whole object that has just been written, or with NULL removed. */
void bucket_note(struct bucket_reader *reader, const char *key, const void *data, size_t len);
