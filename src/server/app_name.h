// The `name` of /ingest: an application and its labels, as in "shop.cpu{env=prod,region=eu}".
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "profile/series_labels.h"

/** A zeroed one is empty and ready. */
struct app_name {
    char *app;
    VEC(struct series_label) labels; // no name twice
    struct arena strings;
};

/** Drops labels whose names start with "__", but for __session_id__. __name__ sets the app. */
struct pyro_error *app_name_parse(const char *text, struct app_name *out);
void app_name_deinit(struct app_name *name);

/** Adds a label, or replaces its value. The strings must outlive `name`. */
struct pyro_error *app_name_set(struct app_name *name, const char *label, const char *value);

/** Returns a label's value, or "". */
const char *app_name_get(const struct app_name *name, const char *label);

static inline struct series_labels app_name_labels(const struct app_name *name)
{
    return (struct series_labels){name->labels.items, name->labels.len};
}
