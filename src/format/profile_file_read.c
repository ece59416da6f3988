// Apart from the writing, which libpyrometer links: that must not bring in the readers and jansson.
#include <string.h>

#include "base/file.h"
#include "format/bounds.h"
#include "format/profile_file.h"

static struct pyro_error *explain_read(struct pyro_error *error)
{
    if (error && pyro_error_code(error) == PYRO_ERROR_LIMIT)
        return error_advise(error, "export a smaller profile");
    return error_advise(error, "give the path of a profile that you may read");
}

struct pyro_error *profile_file_read(const char *path, const struct read_options *options,
                                     profile_list *out, enum profile_format *format)
{
    AUTO(buf_deinit) struct buf bytes = {0};
    if (!strcmp(path, "-")) {
        path = "standard input";
        TRY(explain_read(
            error_wrap(fd_read_all(STDIN_FILENO, FORMAT_MAX_BYTES, &bytes), "%s", path)));
    } else {
        TRY(explain_read(file_read(path, FORMAT_MAX_BYTES, &bytes)));
    }
    return error_wrap(format_read_all(bytes.data, bytes.len, options, out, format), "%s", path);
}
