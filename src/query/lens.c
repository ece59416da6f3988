#include "query/lens.h"

#include <string.h>

#include "discover/regex.h"

#define OFF_SITE UINT32_MAX

struct namer {
    const struct lens *lens;
    struct regex *hide;
    struct buf module;
    struct pyro_error *error;
};

static void namer_deinit(struct namer *namer)
{
    regex_destroy(namer->hide);
    buf_deinit(&namer->module);
    pyro_error_destroy(namer->error);
}

static struct pyro_error *namer_init(struct namer *namer)
{
    const char *hide = namer->lens->hide;
    return hide ? error_wrap(regex_create(hide, &namer->hide), "the pattern to hide") : NULL;
}

struct pyro_error *lens_check(const struct lens *lens)
{
    AUTO(namer_deinit) struct namer namer = {lens};
    return namer_init(&namer);
}

static bool is_hidden(struct namer *namer, const struct frame *frame, const char *module)
{
    const char *texts[] = {frame->name, frame->file, module};
    bool is_match = false;
    for (size_t i = 0; namer->hide && !namer->error && !is_match && i < ARRAY_LEN(texts); i++)
        if (*texts[i])
            namer->error = regex_matches(namer->hide, texts[i], &is_match);
    return is_match;
}

const char *frame_group(const struct frame *frame, const char *module, enum frame_grouping grouping)
{
    const char *group = grouping == FRAMES_BY_FILE && *frame->file ? frame->file : module;
    return grouping && *group ? group : frame->name;
}

static bool name_frame(void *context, const struct frame *frame, struct buf *name)
{
    struct namer *namer = context;
    const struct lens *lens = namer->lens;
    if (lens->lines_of) {
        if (!strcmp(frame->name, lens->lines_of))
            buf_printf(name, "%u %s", frame->line, frame->file);
        return true;
    }
    namer->module.len = 0;
    frame_module(frame, &namer->module);
    const char *module = buf_str(&namer->module);
    name->failed |= namer->module.failed;
    buf_puts(name, frame_group(frame, module, lens->grouping));
    return !is_hidden(namer, frame, module);
}

struct pyro_error *lens_name_calls(const struct lens *lens, const struct dictionary *dictionary,
                                   const int64_t *sums, struct call_table *out)
{
    AUTO(namer_deinit) struct namer namer = {lens};
    TRY(namer_init(&namer));
    struct frame_renamer renamer = {lens_renames(lens) ? name_frame : NULL, &namer};
    TRY(call_table_build(out, dictionary, sums, renamer));
    return error_wrap(TAKE(namer.error), "the pattern to hide");
}

// Returns the node at which a call from `parent` ends up, or TRIE_NONE when out of memory.
static uint32_t place_call(const struct lens *lens, struct trie *calls, uint32_t parent,
                           uint32_t name)
{
    const struct trie_node *nodes = calls->nodes.items;
    if (lens->grouping && parent && nodes[parent].key == name)
        return parent;
    for (uint32_t node = parent; lens->collapses_recursion && node; node = nodes[node].parent)
        if (nodes[node].key == name)
            return node;
    return trie_child(calls, parent, name);
}

static uint32_t find_name(const struct call_table *calls, const char *name)
{
    for (uint32_t id = 0; name && id < calls->name_count; id++)
        if (!strcmp(calls->texts[id], name))
            return id;
    return INTERN_NONE;
}

struct pyro_error *lens_move_calls(const struct lens *lens, const struct call_table *from,
                                   int64_t *sums, struct call_table *out)
{
    AUTO(trie_deinit) struct trie calls = {0};
    AUTO_FREE int64_t *totals = call_table_selves(from, sums);
    AUTO_FREE uint32_t *nodes = calloc(from->count, sizeof *nodes);
    AUTO_FREE bool *has_focus = calloc(from->count, sizeof *has_focus);
    if (!totals || !nodes || !has_focus || !trie_init(&calls))
        return error_no_memory();
    call_table_add_up(from, totals);
    uint32_t focus = find_name(from, lens->focus);
    for (size_t call = 1; call < from->count; call++) {
        uint32_t parent = from->parents[call];
        has_focus[call] = has_focus[parent] || from->names[call] == focus;
        bool is_kept = !lens->focus || (lens->keeps_callers ? !has_focus[parent] : has_focus[call]);
        nodes[call] = totals[call] && is_kept
                          ? place_call(lens, &calls, nodes[parent], from->names[call])
                          : nodes[parent];
        if (nodes[call] == TRIE_NONE)
            return error_no_memory();
    }
    for (size_t stack = 0; lens->focus && stack < from->stack_count; stack++)
        if (!has_focus[from->call_of_stack[stack]])
            sums[stack] = 0;
    return call_table_reshape(out, from, &calls, nodes);
}

struct pyro_error *intern_all(struct intern *table, struct string_list strings)
{
    for (size_t i = 0; i < strings.len; i++)
        if (intern_add(table, strings.items[i], strlen(strings.items[i])) == INTERN_NONE)
            return error_no_memory();
    return NULL;
}

struct pyro_error *keep_call_site(const struct sample_filter *filter,
                                  const struct call_table *calls, int64_t *sums)
{
    struct string_list site = filter->call_site;
    size_t steps = site.len + (filter->other_than.len > 0);
    if (!steps)
        return NULL;
    AUTO(intern_deinit) struct intern others = {0};
    TRY(intern_all(&others, filter->other_than));
    // For each call, how many of the steps lead to it.
    AUTO_FREE uint32_t *matched = calloc(calls->count, sizeof *matched);
    if (!matched)
        return error_no_memory();
    for (size_t call = 1; call < calls->count; call++) {
        uint32_t above = matched[call] = matched[calls->parents[call]];
        if (above >= steps)
            continue;
        const char *name = calls->texts[calls->names[call]];
        bool goes_on = above < site.len ? !strcmp(name, site.items[above])
                                        : intern_find(&others, name, strlen(name)) == INTERN_NONE;
        matched[call] = goes_on ? above + 1 : OFF_SITE;
    }
    for (size_t stack = 0; stack < calls->stack_count; stack++)
        if (sums[stack] && matched[calls->call_of_stack[stack]] != steps)
            sums[stack] = 0;
    return NULL;
}
