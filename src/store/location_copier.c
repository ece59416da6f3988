#include "store/location_copier.h"

#include <string.h>

#include "base/utf8.h"
#include "store/limits.h"

struct pyro_error *location_copier_init(struct location_copier *copier,
                                        const struct pyro_profile *from, struct pyro_profile *to)
{
    copier->from = from;
    copier->to = to;
    copier->strings = calloc(intern_count(&from->strings), sizeof(uint32_t));
    copier->mappings = calloc(intern_count(&from->mappings), sizeof(uint32_t));
    copier->functions = calloc(intern_count(&from->functions), sizeof(uint32_t));
    copier->locations = calloc(intern_count(&from->locations), sizeof(uint32_t));
    return copier->strings && copier->mappings && copier->functions && copier->locations
               ? NULL
               : error_no_memory();
}

void location_copier_deinit(struct location_copier *copier)
{
    free(copier->strings);
    free(copier->mappings);
    free(copier->functions);
    free(copier->locations);
    vec_deinit(&copier->lines);
    buf_deinit(&copier->text);
}

// Returns what follows the bracket that closes the one at `open`, or NULL.
static const char *skip_brackets(const char *open)
{
    size_t depth = 0;
    for (const char *c = open; *c; c++) {
        depth += *c == '[';
        if (*c == ']' && !--depth)
            return c + 1;
    }
    return NULL;
}

static void append_without_shapes(struct buf *out, const char *text)
{
    const char *shape, *rest;
    while ((shape = strstr(text, "[go.shape.")) && (rest = skip_brackets(shape))) {
        utf8_repair(out, text, (size_t)(shape - text));
        text = rest;
    }
    utf8_repair(out, text, strlen(text));
}

static uint32_t add_clean_string(struct location_copier *copier, const char *text)
{
    copier->text.len = 0;
    append_without_shapes(&copier->text, text);
    const char *clean = buf_str(&copier->text);
    if (copier->text.failed) {
        copier->to->failed = true;
        return 0;
    }
    // The end of a path or of a qualified name says the most.
    if (copier->text.len > LIMIT_STRING_BYTES)
        clean += copier->text.len - LIMIT_STRING_BYTES;
    while ((*clean & 0xc0) == 0x80)
        clean++;
    return profile_add_string(copier->to, clean);
}

static uint32_t copy_string(struct location_copier *copier, uint32_t id)
{
    if (id && !copier->strings[id]) {
        const char *text = profile_string(copier->from, id);
        size_t len = intern_len(&copier->from->strings, id);
        copier->bytes_read += len;
        uint32_t known = intern_find(&copier->to->strings, text, len);
        copier->strings[id] = known != INTERN_NONE ? known : add_clean_string(copier, text);
    }
    return copier->strings[id];
}

static uint32_t copy_mapping(struct location_copier *copier, uint32_t id)
{
    if (id && !copier->mappings[id]) {
        const struct mapping *mapping = profile_mapping(copier->from, id);
        uint32_t file = copy_string(copier, mapping->file);
        uint32_t build_id = copy_string(copier, mapping->build_id);
        copier->mappings[id] = profile_add_mapping(copier->to, mapping_of_file(file, build_id));
    }
    return copier->mappings[id];
}

static uint32_t copy_function(struct location_copier *copier, uint32_t id)
{
    if (id && !copier->functions[id]) {
        struct function function = *profile_function(copier->from, id);
        function.name = copy_string(copier, function.name);
        function.system_name = copy_string(copier, function.system_name);
        function.file = copy_string(copier, function.file);
        copier->functions[id] = profile_add_function(copier->to, function);
    }
    return copier->functions[id];
}

uint32_t location_copy_anew(struct location_copier *copier, uint32_t id)
{
    const struct location *location = profile_location(copier->from, id);
    if (!vec_reserve(&copier->lines, location->line_count)) {
        copier->to->failed = true;
        return 0;
    }
    struct line *lines = copier->lines.items;
    for (size_t i = 0; i < location->line_count; i++)
        lines[i] = (struct line){copy_function(copier, location->lines[i].function),
                                 location->lines[i].line};
    uint64_t offset =
        location_file_offset(location, profile_mapping(copier->from, location->mapping));
    copier->locations[id] = profile_add_location(
        copier->to, copy_mapping(copier, location->mapping), offset, lines, location->line_count);
    return copier->locations[id];
}
