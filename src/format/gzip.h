#pragma once

#include "base/buf.h"

/** Whether the bytes begin as gzip does. */
bool gzip_detect(const void *data, size_t len);

/** Appends the content. More than `limit` bytes is PYRO_ERROR_LIMIT, bad data PYRO_ERROR_CORRUPT.
 */
struct pyro_error *gzip_decompress(const void *data, size_t len, size_t limit, struct buf *out);

struct pyro_error *gzip_compress(const void *data, size_t len, struct buf *out);
