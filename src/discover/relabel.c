#include "discover/relabel.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "discover/md5.h"

// Each rule can multiply a value's length. Kubernetes allows annotations of 256 KiB.
#define MAX_TEXT_BYTES (1 << 20)
#define MAX_MADE_BYTES (16 << 20)

struct run {
    const struct relabel_rule *rule;
    struct label_set *labels;
    struct arena *arena;
    size_t made_bytes;
};

static struct pyro_error *keep_text(struct run *run, struct buf *text, const char **out)
{
    *out = "";
    run->made_bytes += text->len;
    if (text->len > MAX_TEXT_BYTES || run->made_bytes > MAX_MADE_BYTES)
        return error_new(PYRO_ERROR_LIMIT, "it makes labels of megabytes");
    const char *copy = arena_strdup(run->arena, buf_str(text));
    if (!copy || text->failed)
        return error_no_memory();
    *out = copy;
    return NULL;
}

static struct pyro_error *join_sources(struct run *run, const char **out)
{
    AUTO(buf_deinit) struct buf text = {0};
    for (size_t i = 0; i < run->rule->sources.len && text.len <= MAX_TEXT_BYTES; i++)
        buf_printf(&text, "%s%s", i ? run->rule->separator : "",
                   label_set_get(run->labels, run->rule->sources.items[i]));
    return keep_text(run, &text, out);
}

// Reads $name or ${name} as Go does, where "$1x" names a group "1x". Returns its length, or 0.
static size_t read_reference(const char *text, char *name, size_t name_size)
{
    if (*text != '$')
        return 0;
    size_t braces = text[1] == '{', len = 0;
    const char *start = text + 1 + braces;
    while (len + 1 < name_size && (isalnum((unsigned char)start[len]) || start[len] == '_'))
        len++;
    if (!len || (braces && start[len] != '}'))
        return 0;
    memcpy(name, start, len);
    name[len] = '\0';
    return 1 + len + 2 * braces;
}

// Fills a template with the groups of the rule's last match, which was of `subject`.
static struct pyro_error *expand(struct run *run, const char *template, const char *subject,
                                 const char **out)
{
    AUTO(buf_deinit) struct buf text = {0};
    while (*template && text.len <= MAX_TEXT_BYTES) {
        char name[64];
        size_t used = read_reference(template, name, sizeof name);
        if (used) {
            size_t start, len = regex_group(run->rule->regex, name, &start);
            buf_append(&text, subject + start, len);
        } else {
            buf_u8(&text, *template);
            used = strncmp(template, "$$", 2) ? 1 : 2;
        }
        template += used;
    }
    return keep_text(run, &text, out);
}

static struct pyro_error *replace(struct run *run, const char *source)
{
    bool matches;
    TRY(regex_matches(run->rule->regex, source, &matches));
    if (!matches)
        return NULL;
    const char *name, *value;
    TRY(expand(run, run->rule->target, source, &name));
    TRY(expand(run, run->rule->replacement, source, &value));
    if (label_name_is_valid(name))
        label_set_put(run->labels, name, value);
    return NULL;
}

static const char *with_case(struct arena *arena, const char *source, int (*change)(int))
{
    char *copy = arena_strdup(arena, source);
    for (char *c = copy; c && *c; c++)
        *c = (char)change((unsigned char)*c);
    return copy;
}

static struct pyro_error *apply_to_names(struct run *run)
{
    AUTO(label_set_deinit) struct label_set before = {0};
    label_set_put_all(&before, run->labels);
    enum relabel_action action = run->rule->action;
    vec_each (label, &before.list) {
        bool matches;
        TRY(regex_matches(run->rule->regex, label->name, &matches));
        if (action == RELABEL_LABEL_MAP && matches) {
            const char *name;
            TRY(expand(run, run->rule->replacement, label->name, &name));
            if (*name)
                label_set_put(run->labels, name, label->value);
        } else if (action == (matches ? RELABEL_LABEL_DROP : RELABEL_LABEL_KEEP)) {
            label_set_put(run->labels, label->name, "");
        }
    }
    return label_set_error(&before);
}

static struct pyro_error *apply(struct run *run, bool *is_kept)
{
    const struct relabel_rule *rule = run->rule;
    const char *source;
    TRY(join_sources(run, &source));
    bool matches;
    switch (rule->action) {
    case RELABEL_REPLACE:
        return replace(run, source);
    case RELABEL_KEEP:
    case RELABEL_DROP:
        TRY(regex_matches(rule->regex, source, &matches));
        *is_kept = matches == (rule->action == RELABEL_KEEP);
        return NULL;
    case RELABEL_KEEP_EQUAL:
    case RELABEL_DROP_EQUAL:
        matches = !strcmp(source, label_set_get(run->labels, rule->target));
        *is_kept = matches == (rule->action == RELABEL_KEEP_EQUAL);
        return NULL;
    case RELABEL_HASH_MOD:
        label_set_put(run->labels, rule->target,
                      arena_printf(run->arena, "%" PRIu64,
                                   md5_low_half(source, strlen(source)) % rule->modulus));
        return NULL;
    case RELABEL_LOWERCASE:
    case RELABEL_UPPERCASE:
        label_set_put(
            run->labels, rule->target,
            with_case(run->arena, source, rule->action == RELABEL_LOWERCASE ? tolower : toupper));
        return NULL;
    default:
        return apply_to_names(run);
    }
}

struct pyro_error *relabel(const struct relabel_rule *rules, size_t count, struct label_set *labels,
                           struct arena *arena, bool *is_kept)
{
    struct run run = {.labels = labels, .arena = arena};
    *is_kept = true;
    for (size_t i = 0; i < count && *is_kept; i++) {
        run.rule = &rules[i];
        TRY(error_wrap(apply(&run, is_kept), "the rule on line %zu", rules[i].line));
    }
    return label_set_error(labels);
}

void relabel_rules_deinit(relabel_rules *rules)
{
    vec_each (rule, rules)
        regex_destroy(rule->regex);
    vec_deinit(rules);
}
