// Reading a YAML map into variables, by a table of its keys.
#pragma once

#include "base/log.h"
#include "discover/http_options.h"
#include "discover/relabel.h"
#include "format/yaml.h"

#define MIN_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_INTERVAL_NS (86400 * NS_PER_SEC)

struct config_reader {
    struct arena *arena; // outlives the tree
    const char *folder;
    const struct log *log;
};

/** Beside each is what `out` points to. An empty value leaves that as it was. */
enum field_kind {
    FIELD_TEXT,        // const char *, which may become ""
    FIELD_NAME,        // const char *; "" is as if the key were absent
    FIELD_PATH,        // the same, and it starts at the reader's folder unless it is absolute
    FIELD_TEXTS,       // struct text_list, from a list or from one value
    FIELD_BOOL,        // bool
    FIELD_INTERVAL,    // int64_t nanoseconds
    FIELD_LIST,        // const struct yaml_node *
    FIELD_MAP,         // the same
    FIELD_UNSUPPORTED, // nothing: the key is an error
};

/** A table of these ends with a zeroed one. "_" in the file matches "-" in the key. */
struct field {
    const char *key;
    enum field_kind kind;
    void *out;
};

/** The map called `what`. Any other key is an error, since ignoring it would change the meaning. */
struct pyro_error *read_exactly(const struct config_reader *reader, const struct yaml_node *map,
                                const char *what, const struct field *fields);

/** Reads the keys of two tables; `more` may be NULL. Others are warnings, unless about security. */
struct pyro_error *read_leniently(const struct config_reader *reader, const struct yaml_node *map,
                                  const char *what, const struct field *fields,
                                  const struct field *more);

struct pyro_error *read_texts(const struct config_reader *reader, const struct yaml_node *node,
                              const char *what, struct text_list *out);

/** Returns `path` as seen from the reader's folder, or NULL when out of memory. */
const char *resolve_path(const struct config_reader *reader, const char *path);

/** Returns the value of a key, however it is spelt, or else the map: the place to blame. */
const struct yaml_node *place_of_key(const struct yaml_node *map, const char *key);

/** Loops over a list that may be NULL. */
#define yaml_each(item, list)                                                                      \
    for (const struct yaml_node **item = (list) && (list)->len ? (list)->items : NULL;             \
         item && item < (list)->items + (list)->len; item++)

/** As read_leniently(), for a map that also has the options of an HTTP client. */
struct pyro_error *read_with_http(const struct config_reader *reader, const struct yaml_node *map,
                                  const char *what, const struct field *fields,
                                  struct http_options *http);

/** Appends the rules of a `relabel-configs` list, which may be NULL. */
struct pyro_error *read_relabel_rules(const struct config_reader *reader,
                                      const struct yaml_node *list, relabel_rules *rules);
