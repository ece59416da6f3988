#include "profile/series_labels.h"

#include <string.h>

const char *series_labels_get(struct series_labels labels, const char *name)
{
    for (size_t i = 0; i < labels.len; i++)
        if (!strcmp(labels.items[i].name, name))
            return labels.items[i].value;
    return "";
}

static int compare_label(const void *left, const void *right)
{
    const struct series_label *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->value, b->value);
}

int series_labels_compare(struct series_labels a, struct series_labels b)
{
    for (size_t i = 0; i < a.len && i < b.len; i++) {
        int order = compare_label(&a.items[i], &b.items[i]);
        if (order)
            return order;
    }
    return COMPARE(a.len, b.len);
}

void series_labels_sort(struct series_label *items, size_t len)
{
    if (len > 1)
        qsort(items, len, sizeof *items, compare_label);
}
