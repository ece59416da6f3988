#include "cli/input_flags.h"

#include "base/file.h"
#include "format/bounds.h"

struct pyro_error *input_flags_options(const struct input_flags *flags, const struct log *log,
                                       struct buf *storage, struct read_options *out)
{
    if (flags->jfr_labels)
        TRY(error_wrap(file_read(flags->jfr_labels, FORMAT_MAX_BYTES, storage), "--jfr-labels"));
    *out = (struct read_options){
        .log = log, .jfr_labels = storage->data, .jfr_labels_len = storage->len};
    if (flags->format)
        TRY(error_wrap(format_of_name(flags->format, &out->format), "--input-format"));
    return NULL;
}
