#include "server/upload.h"

#include "format/gzip.h"

struct pyro_error *upload_inflate(const void *data, size_t len, size_t limit, struct buf *out)
{

    if (gzip_detect(data, len))
        return gzip_decompress(data, len, limit, out);
    if (len > limit)
        return error_new(PYRO_ERROR_LIMIT, "larger than %zu bytes", limit);
    buf_append(out, data, len);
    return buf_error(out);
}
