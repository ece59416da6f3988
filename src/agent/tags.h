// The labels that an agent puts on everything that it uploads. A zeroed set is empty and ready.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "profile/series_labels.h"

struct tags {
    VEC(struct series_label) labels;
    struct arena text;
};

/** Copies a tag, in place of any with that name. */
struct pyro_error *tags_set(struct tags *tags, const char *name, const char *value);

/** Sets a tag from "name=value". */
struct pyro_error *tags_set_pair(struct tags *tags, const char *pair);

/** Sets the service and its tags from "service" or "service{name=value,other=value}". */
struct pyro_error *tags_set_application(struct tags *tags, const char *application);

/** Copies tags into a zeroed set, leaving out the one named `except` unless that is NULL. */
struct pyro_error *tags_copy(struct tags *to, const struct tags *from, const char *except);

static inline const char *tags_get(const struct tags *tags, const char *name)
{
    return series_labels_get((struct series_labels){tags->labels.items, tags->labels.len}, name);
}

void tags_deinit(struct tags *tags);
