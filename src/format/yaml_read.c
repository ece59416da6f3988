// Builds the tree of format/yaml.h from libyaml's events.
#include <yaml.h>

#include "base/intern.h"
#include "format/text.h"
#include "format/yaml.h"

#define MAX_DEPTH 64
#define NO_BREAK_SPACE "\xc2\xa0" // as text that is copied from a web page has

/** A node, and what it amounts to once its aliases are spelt out. */
struct subtree {
    const struct yaml_node *node; // NULL for an anchor whose node is still open
    size_t size, height;
};

typedef VEC(const struct yaml_node *) node_list;

struct builder {
    struct buf source;
    yaml_parser_t parser;
    yaml_event_t event; // the one to be used next
    struct arena *arena;
    struct intern anchor_names;
    VEC(struct subtree) anchors;
    size_t size, max_size; // of all that was read, in the units of subtree.size
};

struct members {
    node_list keys, items;
    struct intern names;
    const struct yaml_node *merged; // the value of <<
};

static void builder_deinit(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    yaml_parser_delete(&builder->parser);
    buf_deinit(&builder->source);
    intern_deinit(&builder->anchor_names);
    vec_deinit(&builder->anchors);
}

static void members_deinit(struct members *members)
{
    vec_deinit(&members->keys);
    vec_deinit(&members->items);
    intern_deinit(&members->names);
}

static size_t indent_of(struct text line)
{
    size_t len = 0;
    while (len < line.len && (line.data[len] == ' ' || line.data[len] == '\t'))
        len++;
    return len;
}

// Gives every line an LF. libyaml refuses a tab even before a comment or on a blank line.
static void tidy_lines(struct text rest, struct buf *out)
{
    while (rest.len) {
        struct text line = text_take_line(&rest);
        size_t indent = indent_of(line);
        bool says_nothing = indent == line.len || line.data[indent] == '#';
        if (says_nothing && memchr(line.data, '\t', indent))
            line = text_after(line, indent);
        buf_append(out, line.data, line.len);
        buf_u8(out, '\n');
    }
}

static struct pyro_error *no_break_space_error(size_t line)
{
    return error_new(PYRO_ERROR_CORRUPT, "line %zu has a no-break space; YAML needs a plain one",
                     line);
}

static bool has_no_break_space_as_syntax(struct text line)
{
    const char *found = memmem(line.data, line.len, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
    return found && (found == line.data + indent_of(line) || strchr(":-", found[-1]));
}

static struct pyro_error *syntax_error(const struct builder *builder)
{
    const yaml_parser_t *parser = &builder->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return error_no_memory();
    bool by_offset = parser->error == YAML_READER_ERROR;
    struct text all = {(const char *)builder->source.data, builder->source.len};
    struct text rest = all, line = {"", 0};
    size_t number = 0;
    while (rest.len && (by_offset ? all.len - rest.len <= parser->problem_offset
                                  : number <= parser->problem_mark.line)) {
        line = text_take_line(&rest);
        number++;
        if (has_no_break_space_as_syntax(line)) // which libyaml notices only on a later line
            return no_break_space_error(number);
    }
    if (!by_offset && parser->error != YAML_PARSER_ERROR &&
        memchr(line.data, '\t', indent_of(line)))
        return error_new(PYRO_ERROR_CORRUPT, "line %zu is indented with a tab; YAML needs spaces",
                         number);
    if (text_starts_with(line, "```"))
        return error_new(PYRO_ERROR_CORRUPT, "line %zu is Markdown's ```; remove it", number);
    if (parser->context && parser->context_mark.line + 1 < number)
        return error_new(PYRO_ERROR_CORRUPT, "line %zu: %s %s that began on line %zu", number,
                         parser->problem, parser->context, parser->context_mark.line + 1);
    return error_new(PYRO_ERROR_CORRUPT, "line %zu: %s", number, parser->problem);
}

static struct pyro_error *advance(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    return yaml_parser_parse(&builder->parser, &builder->event) ? NULL : syntax_error(builder);
}

static struct pyro_error *fault_here(const struct builder *builder, enum pyro_error_code code,
                                     const char *message)
{
    return error_new(code, "line %zu: %s", builder->event.start_mark.line + 1, message);
}

static struct pyro_error *read_scalar(struct builder *builder, struct yaml_node *node)
{
    const char *text = (const char *)builder->event.data.scalar.value;
    size_t len = builder->event.data.scalar.length;
    if (strlen(text) != len)
        return fault_here(builder, PYRO_ERROR_CORRUPT, "a value holds a NUL");
    if (builder->event.data.scalar.plain_implicit &&
        (!len || !strcmp(text, "~") || !strcasecmp(text, "null")))
        return NULL;
    builder->size += len;
    node->kind = YAML_TEXT;
    node->text = arena_copy(builder->arena, text, len);
    return node->text ? NULL : error_no_memory();
}

// Does nothing if the map has the key already.
static struct pyro_error *add_member(struct members *members, const struct yaml_node *key,
                                     const struct yaml_node *value)
{
    uint32_t id = intern_add(&members->names, key->text, strlen(key->text));
    if (id < members->keys.len)
        return NULL;
    if (id == INTERN_NONE || !vec_push(&members->keys, key) || !vec_push(&members->items, value))
        return error_no_memory();
    return NULL;
}

static struct pyro_error *add_pair(struct members *members, const struct yaml_node *key,
                                   const struct yaml_node *value)
{
    if (key->kind != YAML_TEXT)
        return error_new(PYRO_ERROR_CORRUPT, "line %zu: a key must be text", key->line);
    if (!strncmp(key->text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
        return no_break_space_error(key->line);
    bool is_merge = !strcmp(key->text, "<<");
    uint32_t id = intern_find(&members->names, key->text, strlen(key->text));
    if (id != INTERN_NONE || (is_merge && members->merged))
        return error_new(PYRO_ERROR_CORRUPT, "line %zu: the key \"%.100s\" is given twice",
                         key->line, key->text);
    if (!is_merge)
        return add_member(members, key, value);
    members->merged = value;
    return NULL;
}

// A map's own keys win, and then those of the earlier source.
static struct pyro_error *resolve_merge(struct members *members, size_t line)
{
    bool is_list = members->merged->kind == YAML_LIST;
    for (size_t i = 0; i < (is_list ? members->merged->len : 1); i++) {
        const struct yaml_node *source = is_list ? members->merged->items[i] : members->merged;
        if (source->kind != YAML_MAP)
            return error_new(PYRO_ERROR_CORRUPT, "line %zu: << takes a map, or a list of maps",
                             line);
        for (size_t j = 0; j < source->len; j++)
            TRY(add_member(members, source->keys[j], source->items[j]));
    }
    return NULL;
}

static const struct yaml_node **keep_list(struct arena *arena, const node_list *list)
{
    size_t size = list->len * sizeof(const struct yaml_node *);
    return (const struct yaml_node **)arena_copy(arena, size ? (void *)list->items : "", size);
}

static struct pyro_error *read_node(struct builder *builder, size_t depth, struct subtree *out);

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static struct pyro_error *read_collection(struct builder *builder, size_t depth,
                                          struct yaml_node *node, size_t *height)
{
    AUTO(members_deinit) struct members members = {0};
    node->kind = builder->event.type == YAML_MAPPING_START_EVENT ? YAML_MAP : YAML_LIST;
    TRY(advance(builder));
    while (builder->event.type != YAML_MAPPING_END_EVENT &&
           builder->event.type != YAML_SEQUENCE_END_EVENT) {
        struct subtree key = {0}, value = {0};
        if (node->kind == YAML_MAP)
            TRY(read_node(builder, depth + 1, &key));
        TRY(read_node(builder, depth + 1, &value));
        *height = MAX(*height, value.height + 1);
        if (key.node)
            TRY(add_pair(&members, key.node, value.node));
        else if (!vec_push(&members.items, value.node))
            return error_no_memory();
    }
    if (members.merged)
        TRY(resolve_merge(&members, node->line));
    node->len = members.items.len;
    node->items = keep_list(builder->arena, &members.items);
    node->keys = keep_list(builder->arena, &members.keys);
    return node->items && node->keys ? NULL : error_no_memory();
}

static struct pyro_error *read_alias(struct builder *builder, size_t depth, struct subtree *out)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    uint32_t id = intern_find(&builder->anchor_names, name, strlen(name));
    if (id >= builder->anchors.len || !builder->anchors.items[id].node)
        return fault_here(builder, PYRO_ERROR_CORRUPT,
                          "this alias names no anchor that ends before it");
    *out = builder->anchors.items[id];
    builder->size += out->size;
    if (builder->size > builder->max_size || depth + out->height > MAX_DEPTH)
        return fault_here(builder, PYRO_ERROR_LIMIT, "aliases expand to far more than the file");
    return advance(builder);
}

// Gives the slot of the anchor on the coming node, or INTERN_NONE.
static struct pyro_error *open_anchor(struct builder *builder, uint32_t *id)
{
    const yaml_event_t *event = &builder->event;
    const yaml_char_t *name = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                              : event->type == YAML_MAPPING_START_EVENT
                                  ? event->data.mapping_start.anchor
                                  : event->data.sequence_start.anchor;
    *id = INTERN_NONE;
    if (!name)
        return NULL;
    *id = intern_add(&builder->anchor_names, name, strlen((const char *)name));
    if (*id == INTERN_NONE || !vec_resize(&builder->anchors, intern_count(&builder->anchor_names)))
        return error_no_memory();
    builder->anchors.items[*id].node = NULL;
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static struct pyro_error *read_node(struct builder *builder, size_t depth, struct subtree *out)
{
    if (builder->event.type == YAML_ALIAS_EVENT)
        return read_alias(builder, depth, out);
    if (depth > MAX_DEPTH)
        return fault_here(builder, PYRO_ERROR_LIMIT, "nested more than 64 levels deep");
    struct yaml_node *node = arena_array(builder->arena, struct yaml_node, 1);
    if (!node)
        return error_no_memory();
    *node = (struct yaml_node){.line = builder->event.start_mark.line + 1, .text = ""};
    uint32_t anchor;
    TRY(open_anchor(builder, &anchor));
    size_t size_before = builder->size++, height = 0;
    TRY(builder->event.type == YAML_SCALAR_EVENT ? read_scalar(builder, node)
                                                 : read_collection(builder, depth, node, &height));
    *out = (struct subtree){node, builder->size - size_before, height};
    if (anchor != INTERN_NONE)
        builder->anchors.items[anchor] = *out;
    return advance(builder);
}

// Empty documents, such as a stray --- leaves, are passed over.
static struct pyro_error *read_documents(struct builder *builder, const struct yaml_node **root)
{
    static const struct yaml_node nothing = {.line = 1, .text = ""};
    const struct yaml_node *found = &nothing;
    TRY(advance(builder)); // to the start of the stream
    TRY(advance(builder));
    while (builder->event.type == YAML_DOCUMENT_START_EVENT) {
        struct subtree document = {.node = &nothing};
        TRY(advance(builder));
        TRY(read_node(builder, 0, &document));
        TRY(advance(builder));
        if (document.node->kind == YAML_NULL)
            continue;
        if (found != &nothing)
            return error_new(PYRO_ERROR_CORRUPT,
                             "line %zu begins a second document; remove the --- before it",
                             document.node->line);
        found = document.node;
    }
    *root = found;
    return NULL;
}

struct pyro_error *yaml_read(const void *data, size_t len, struct arena *arena,
                             const struct yaml_node **root)
{
    AUTO(buf_deinit) struct buf converted = {0};
    struct text text;
    TRY(text_decode(data, len, &converted, &text));
    AUTO(builder_deinit) struct builder builder = {.arena = arena};
    builder.max_size = ((size_t)1 << 20) + 16 * text.len;
    tidy_lines(text, &builder.source);
    const char *source = buf_str(&builder.source);
    if (builder.source.failed || !yaml_parser_initialize(&builder.parser))
        return error_no_memory();
    yaml_parser_set_input_string(&builder.parser, (const yaml_char_t *)source, builder.source.len);
    return read_documents(&builder, root);
}
