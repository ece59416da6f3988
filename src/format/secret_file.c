#include "format/secret_file.h"

#include "base/file.h"
#include "format/text.h"

#define MAX_SECRET_BYTES (64 << 10)

struct pyro_error *secret_file_read(const char *path, struct buf *out)
{
    AUTO(buf_deinit) struct buf content = {0}, converted = {0};
    struct text rest;
    TRY(file_read(path, MAX_SECRET_BYTES, &content));
    TRY(error_wrap(text_decode(content.data, content.len, &converted, &rest), "%s", path));
    rest = text_trim(rest);
    struct text secret = text_take_line(&rest);
    if (!secret.len || rest.len)
        return error_new(PYRO_ERROR_INVALID, "%s must hold one line, the secret", path);
    buf_append(out, secret.data, secret.len);
    return buf_error(out);
}
