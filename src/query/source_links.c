#include "query/source_links.h"

#include "format/escape.h"

#define LABEL_REPOSITORY "service_repository"
#define LABEL_GIT_REF "service_git_ref"
#define LABEL_ROOT_PATH "service_root_path"

struct string_list source_link_labels(void)
{
    static const char *names[] = {LABEL_REPOSITORY, LABEL_GIT_REF, LABEL_ROOT_PATH};
    return (struct string_list){names, ARRAY_LEN(names)};
}

static void write_member(struct buf *json, const char *key, const char *value)
{
    if (!*value)
        return;
    buf_printf(json, "%c\"%s\":", json->len ? ',' : '{', key);
    escape_json(json, value);
}

struct pyro_error *link_source(struct location_copier *copier, struct series_labels labels)
{
    if (!labels.len)
        return NULL;
    const struct pyro_profile *from = copier->from;
    AUTO(buf_deinit) struct buf json = {0};
    // From 0, as frames in no file need a mapping too.
    for (uint32_t id = 0; id < intern_count(&from->mappings); id++) {
        const struct mapping *mapping = profile_mapping(from, id);
        json.len = 0;
        write_member(&json, "repository", series_labels_get(labels, LABEL_REPOSITORY));
        write_member(&json, "git_ref", series_labels_get(labels, LABEL_GIT_REF));
        write_member(&json, "build_id", profile_string(from, mapping->build_id));
        write_member(&json, "root_path", series_labels_get(labels, LABEL_ROOT_PATH));
        buf_u8(&json, '}');
        uint32_t file = profile_add_string(copier->to, profile_string(from, mapping->file));
        uint32_t build_id = profile_add_string(copier->to, buf_str(&json));
        copier->mappings[id] = profile_add_mapping(copier->to, mapping_of_file(file, build_id));
    }
    return buf_error(&json);
}
