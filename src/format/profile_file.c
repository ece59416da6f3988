#include "format/profile_file.h"

#include <string.h>

#include "format/output_file.h"

static struct pyro_error *explain_write(struct pyro_error *error, const char *path)
{
    if (!error)
        return NULL;
    enum pyro_error_code code = pyro_error_code(error);
    const char *remedy = code == PYRO_ERROR_NOT_FOUND     ? "create the folder first"
                         : code == PYRO_ERROR_UNAVAILABLE ? "make room, or write elsewhere"
                                                          : "name a file that you may write";
    const char *name = strcmp(path, "-") ? path : "standard output";
    return error_advise(error_wrap(error, "cannot write %s", name), "%s", remedy);
}

// Leaves a *format that is already chosen.
static struct pyro_error *find_output(const char *path, struct output_file *file,
                                      enum profile_format *format)
{
    TRY(explain_write(output_file_find(path, file), path));
    if (*format)
        return NULL;
    AUTO(error_release) struct pyro_error *unknown_ending = format_of_path(path, format);
    if (unknown_ending && !output_file_is_stream(file))
        return TAKE(unknown_ending);
    if (unknown_ending)
        *format = PROFILE_FORMAT_FOLDED;
    return NULL;
}

struct pyro_error *profile_file_check(const char *path)
{
    struct output_file file;
    enum profile_format format = 0;
    TRY(find_output(path, &file, &format));
    return explain_write(output_file_check(&file), path);
}

struct pyro_error *profile_file_write(const struct pyro_profile *profile, const char *path,
                                      const struct write_options *options)
{
    struct output_file file;
    enum profile_format format = options ? options->format : 0;
    TRY(find_output(path, &file, &format));
    AUTO(buf_deinit) struct buf bytes = {0};
    TRY(format_write(profile, format, options, &bytes));
    return explain_write(output_file_write(&file, bytes.data, bytes.len), path);
}

struct pyro_error *profile_file_name_of_kind(const char *path, const char *kind, struct buf *out)
{
    size_t stem_len = strlen(path) - format_ending_len(path);
    buf_append(out, path, stem_len);
    if (path[stem_len])
        buf_printf(out, ".%s%s", kind, path + stem_len);
    return buf_error(out);
}
