#include "query/label_groups.h"

#include <string.h>

void label_groups_deinit(struct label_groups *groups)
{
    intern_deinit(&groups->packed);
    buf_deinit(&groups->scratch);
}

bool label_groups_keeps(const struct label_groups *groups, const char *name)
{
    for (size_t i = 0; i < groups->name_count; i++)
        if (!strcmp(groups->names[i], name))
            return true;
    return groups->keeps_all && strcmp(name, LABEL_BUILD_ID) != 0;
}

struct pyro_error *label_groups_add(struct label_groups *groups, struct series_labels labels,
                                    uint32_t *id)
{
    groups->scratch.len = 0;
    for (size_t i = 0; i < labels.len; i++)
        if (label_groups_keeps(groups, labels.items[i].name))
            labels_pack((struct series_labels){&labels.items[i], 1}, &groups->scratch);
    *id = intern_add(&groups->packed, groups->scratch.data, groups->scratch.len);
    return *id == INTERN_NONE ? error_no_memory() : buf_error(&groups->scratch);
}

struct pyro_error *label_groups_copy(const struct label_groups *groups, uint32_t id,
                                     struct arena *arena, struct series_labels *out)
{
    size_t len = intern_len(&groups->packed, id);
    const char *packed = arena_copy(arena, intern_data(&groups->packed, id), len);
    if (!packed)
        return error_no_memory();
    AUTO(vec_deinit) label_list labels = {0};
    TRY(labels_unpack(packed, len, &labels));
    out->items = (void *)arena_copy(arena, labels.items, labels.len * sizeof *labels.items);
    out->len = labels.len;
    return out->items ? NULL : error_no_memory();
}
