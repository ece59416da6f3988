// Jobs and labels as text.
#pragma once

#include <string.h>

#include "format/yaml.h"
#include "scrape/config.h"
#include "support/test.h"

static inline struct pyro_error *read_jobs(const char *yaml, const struct log *log,
                                           struct scrape_config **out)
{
    AUTO(arena_deinit) struct arena arena = {0};
    const struct yaml_node *root;
    assert_ok(yaml_read(yaml, strlen(yaml), &arena, &root));
    return scrape_config_read(root, "/nonexistent", log, out);
}

/** Appends "a=1 b=2", leaving out `prefix` where a name has it. */
static inline void write_labels(const struct label_set *labels, const char *prefix, struct buf *out)
{
    vec_each (label, &labels->list) {
        size_t skipped = strncmp(label->name, prefix, strlen(prefix)) ? 0 : strlen(prefix);
        buf_printf(out, "%s%s=%s", label == labels->list.items ? "" : " ", label->name + skipped,
                   label->value);
    }
}
