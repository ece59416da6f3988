// Prometheus's relabelling: rules that rewrite a target's labels, or drop the target.
#pragma once

#include "discover/label_set.h"
#include "discover/regex.h"

enum relabel_action {
    RELABEL_REPLACE,
    RELABEL_KEEP,
    RELABEL_DROP,
    RELABEL_KEEP_EQUAL,
    RELABEL_DROP_EQUAL,
    RELABEL_HASH_MOD,
    RELABEL_LOWERCASE,
    RELABEL_UPPERCASE,
    RELABEL_LABEL_MAP,
    RELABEL_LABEL_DROP,
    RELABEL_LABEL_KEEP
};

struct text_list {
    const char **items;
    size_t len;
};

struct relabel_rule {
    size_t line;
    enum relabel_action action;
    struct text_list sources;
    const char *separator, *target, *replacement;
    struct regex *regex;
    uint64_t modulus;
};

typedef VEC(struct relabel_rule) relabel_rules;

void relabel_rules_deinit(relabel_rules *rules);

/**
 * Applies the rules in turn, until one drops the target. New text goes in `arena`.
 * Threads: one at a time for a rule.
 */
struct pyro_error *relabel(const struct relabel_rule *rules, size_t count, struct label_set *labels,
                           struct arena *arena, bool *is_kept);
