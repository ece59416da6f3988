#include "store/blob/blob.h"

enum {
    COPY_BYTES = 1 << 20
};

struct pyro_error *blob_copy(struct blobs *from, const char *from_key, struct blobs *to,
                             const char *to_key, uint64_t size, bool allows_short)
{
    AUTO(blob_draft_release) struct blob_draft *draft = NULL;
    AUTO_FREE uint8_t *bytes = malloc(COPY_BYTES);
    if (!bytes)
        return error_no_memory();
    TRY(to->ops->begin(to, to_key, &draft));
    for (uint64_t at = 0; at < size; at += COPY_BYTES) {
        size_t len = MIN(size - at, COPY_BYTES);
        AUTO(error_release)
        struct pyro_error *error = from->ops->read(from, from_key, at, bytes, len);
        if (error && pyro_error_code(error) == PYRO_ERROR_CORRUPT && allows_short)
            break;
        TRY(TAKE(error));
        TRY(to->ops->append(draft, bytes, len));
    }
    return to->ops->finish(draft);
}
