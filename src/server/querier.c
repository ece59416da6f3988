#include "server/querier.h"

struct pyro_error *check_range(int64_t start_ms, int64_t end_ms)
{
    if (start_ms <= 0 || end_ms <= 0)
        return error_new(PYRO_ERROR_INVALID, "the time range needs a start and an end after 1970");
    if (start_ms > end_ms)
        return error_new(PYRO_ERROR_INVALID, "the time range starts after its end");
    return NULL;
}

struct pyro_error *unimplemented(const char *what)
{
    return error_new(PYRO_ERROR_UNSUPPORTED, "%s is not implemented; leave it out", what);
}

struct pyro_error *label_pairs_of(struct series_labels labels, struct arena *arena, size_t *count,
                                  Types__V1__LabelPair ***out)
{
    Types__V1__LabelPair **pairs =
        message_list(&types__v1__label_pair__descriptor, labels.len, arena);
    if (!pairs)
        return error_no_memory();
    for (size_t i = 0; i < labels.len; i++) {
        pairs[i]->name = (char *)labels.items[i].name;
        pairs[i]->value = (char *)labels.items[i].value;
    }
    *count = labels.len;
    *out = pairs;
    return NULL;
}
