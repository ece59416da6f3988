// A series' labels as one run of bytes: each name and value with a NUL after it, sorted by name.
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "profile/series_labels.h"

typedef VEC(struct series_label) label_list;

static inline struct series_labels label_list_view(const label_list *list)
{
    return (struct series_labels){list->items, list->len};
}

/** Appends labels that are already sorted. */
void labels_pack(struct series_labels labels, struct buf *out);

/** Replaces the content of `out` with labels that point into `packed`. */
struct pyro_error *labels_unpack(const void *packed, size_t len, label_list *out);

/** Returns the __name__ in a type's ID, for the caller to free. NULL when out of memory. */
char *name_of_type(const char *id);

/** Whether a type counts what exists at one moment. */
bool type_is_in_use(const char *id);
