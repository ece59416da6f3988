// The labels of one target while it is discovered and relabelled. As in Prometheus, a label whose
// value is empty is absent. A failure sticks, so check once, with label_set_error().
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "profile/series_labels.h"

#define LABEL_ADDRESS "__address__"
#define LABEL_SPY "__spy_name__"

/** It points to names and values, and owns only its list. A zeroed one is empty and ready. */
struct label_set {
    VEC(struct series_label) list; // sorted by name
    bool is_out_of_memory, is_overfull;
};

/** Adds, replaces or removes a label. NULL, as a failed arena_printf() gives, is a failure. */
void label_set_put(struct label_set *set, const char *name, const char *value);

/** Puts each label of `from`, and takes on its failures. */
void label_set_put_all(struct label_set *set, const struct label_set *from);

/** A missing label is "". */
const char *label_set_get(const struct label_set *set, const char *name);

struct pyro_error *label_set_error(const struct label_set *set);
void label_set_deinit(struct label_set *set);

/** Whether a name is letters, digits, "_" and ".", and begins with a letter or "_". */
bool label_name_is_valid(const char *name);

/** The targets that one file, reply or Kubernetes object stands for. A zeroed one is ready. */
struct target_list {
    VEC(struct label_set) targets;
    struct arena arena; // for the names and values
    size_t label_count;
    struct label_set overflow; // handed out after a failure, which it records
};

/** Appends a target, with a copy of `common`. It is valid until the next one is added. */
struct label_set *target_list_add(struct target_list *list, const struct label_set *common);

struct pyro_error *target_list_error(const struct target_list *list);
void target_list_deinit(struct target_list *list);
