// A YAML file of settings, keyed by the flags' names.
#pragma once

#include "cli/options.h"
#include "format/yaml.h"

/** Reads a file whose root is a map, or nothing. *root lives in `arena`. */
struct pyro_error *config_file_read(const char *path, struct arena *arena,
                                    const struct yaml_node **root);

/**
 * Copies a tree, with $NAME and ${NAME} in its values replaced by those variables and $$ by $. A
 * variable that is not set is an error if `log` is NULL, and otherwise a warning and empty.
 */
struct pyro_error *config_expand(const struct yaml_node *node, const struct log *log,
                                 struct arena *arena, const struct yaml_node **out);

/** Appends a setting for each value under `name`. Nested keys are joined by dots. */
struct pyro_error *config_flatten(const char *name, const struct yaml_node *node, const char *path,
                                  struct arena *arena, setting_list *out);
