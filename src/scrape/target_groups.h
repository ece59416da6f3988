// Groups of targets with common labels, as `static-configs`, files and HTTP discovery list them.
#pragma once

#include "discover/label_set.h"
#include "format/yaml.h"

#define MAX_TARGET_LIST_BYTES ((size_t)64 << 20)

/** Adds the targets of a map with `targets`, and perhaps `labels`, `application` and `spy-name`. */
struct pyro_error *target_group_read(const struct yaml_node *group, struct target_list *out);

/** Adds those of a file's list of groups. An error names the line, or in JSON perhaps the group. */
struct pyro_error *target_groups_parse(const void *data, size_t len, bool is_json,
                                       struct target_list *out);
