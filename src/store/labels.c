#include "store/labels.h"

#include <string.h>

#include "base/reader.h"
#include "profile/profile_type.h"

void labels_pack(struct series_labels labels, struct buf *out)
{
    for (size_t i = 0; i < labels.len; i++) {
        buf_append(out, labels.items[i].name, strlen(labels.items[i].name) + 1);
        buf_append(out, labels.items[i].value, strlen(labels.items[i].value) + 1);
    }
}

struct pyro_error *labels_unpack(const void *packed, size_t len, label_list *out)
{
    struct reader r = reader_of(packed, len);
    out->len = 0;
    while (reader_left(&r)) {
        struct series_label label;
        label.name = read_cstr(&r);
        label.value = read_cstr(&r);
        if (!vec_push(out, label))
            return error_no_memory();
    }
    return r.failed ? error_new(PYRO_ERROR_CORRUPT, "a series' labels are cut short") : NULL;
}

char *name_of_type(const char *id)
{
    return strndup(id, strcspn(id, ":"));
}

bool type_is_in_use(const char *id)
{
    const char *colon = strchr(id, ':');
    char sample_type[64] = {0};
    if (colon)
        memcpy(sample_type, colon + 1, MIN(strcspn(colon + 1, ":"), sizeof sample_type - 1));
    return profile_type_is_in_use(sample_type);
}
