#include "cli/config_file.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"

#define MAX_FILE_BYTES (16 << 20)

struct pyro_error *config_file_read(const char *path, struct arena *arena,
                                    const struct yaml_node **root)
{
    AUTO(buf_deinit) struct buf content = {0};
    TRY(file_read(path, MAX_FILE_BYTES, &content));
    TRY(error_wrap(yaml_read(content.data, content.len, arena, root), "%s", path));
    return error_wrap(yaml_expect(*root, YAML_MAP, "the file"), "%s", path);
}

// A name never starts with a digit, so $1 is left for relabelling.
static size_t name_len(const char *text)
{
    size_t len = 0;
    if (!isdigit((unsigned char)*text))
        while (isalnum((unsigned char)text[len]) || text[len] == '_')
            len++;
    return len;
}

// A name without braces may be the tail of a password, so it is never shown.
static struct pyro_error *put_variable(const struct yaml_node *node, const char *name,
                                       bool has_braces, const struct log *log, struct buf *out)
{
    const char *value = getenv(name);
    if (value) {
        buf_puts(out, value);
        return NULL;
    }
    struct pyro_error *error =
        has_braces
            ? yaml_fault(node, "the variable %s is not set", name)
            : yaml_fault(node, "a variable here is not set; set it, or write $$ for a plain $");
    if (!log)
        return error;
    log_failure(log, LOG_LEVEL_WARN, error_wrap(error, "the configuration"));
    return NULL;
}

static struct pyro_error *expand_text(const struct yaml_node *node, const struct log *log,
                                      struct arena *arena, const char **out)
{
    AUTO(buf_deinit) struct buf text = {0};
    for (const char *at = node->text; *at;) {
        size_t brace = *at == '$' && at[1] == '{';
        size_t len = *at == '$' ? name_len(at + 1 + brace) : 0;
        if (!len || (brace && at[2 + len] != '}')) {
            buf_u8(&text, (uint8_t)*at);
            at += *at == '$' && at[1] == '$' ? 2 : 1;
            continue;
        }
        const char *name = arena_copy(arena, at + 1 + brace, len);
        TRY(name ? put_variable(node, name, brace, log, &text) : error_no_memory());
        at += 1 + len + 2 * brace;
    }
    *out = arena_strdup(arena, buf_str(&text));
    return *out ? buf_error(&text) : error_no_memory();
}

struct pyro_error *config_expand(const struct yaml_node *node, const struct log *log,
                                 struct arena *arena, const struct yaml_node **out)
{
    struct yaml_node *copy = arena_alloc(arena, sizeof *copy);
    if (!copy)
        return error_no_memory();
    *copy = *node;
    *out = copy;
    if (strchr(node->text, '$'))
        return expand_text(node, log, arena, &copy->text);
    if (node->len && !(copy->items = arena_array(arena, const struct yaml_node *, node->len)))
        return error_no_memory();
    for (size_t i = 0; i < node->len; i++)
        TRY(config_expand(node->items[i], log, arena, &copy->items[i]));
    return NULL;
}

struct pyro_error *config_flatten(const char *name, const struct yaml_node *node, const char *path,
                                  struct arena *arena, setting_list *out)
{
    for (size_t i = 0; i < node->len; i++) {
        const char *inner =
            node->kind == YAML_MAP ? arena_printf(arena, "%s.%s", name, node->keys[i]->text) : name;
        TRY(inner ? config_flatten(inner, node->items[i], path, arena, out) : error_no_memory());
    }
    if (!*node->text)
        return NULL;
    struct setting setting = {name, arena_strdup(arena, node->text),
                              arena_printf(arena, "%s: line %zu", path, node->line)};
    return setting.value && setting.place && vec_push(out, setting) ? NULL : error_no_memory();
}
