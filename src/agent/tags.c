#include "agent/tags.h"

#include <string.h>

#include "base/trim.h"
#include "base/utf8.h"

enum {
    LONGEST_NAME = 1024,
    LONGEST_VALUE = 2048
};

static struct pyro_error *check(const char *name, const char *value)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    if (!*name || name[strspn(name, allowed)] || !strncmp(name, "__", 2) ||
        strlen(name) > LONGEST_NAME)
        return error_new(PYRO_ERROR_INVALID,
                         "\"%s\" cannot name a tag; use letters, digits, dots and underscores, and "
                         "do not begin with two underscores",
                         name);
    if (strlen(value) > LONGEST_VALUE || !utf8_valid(value, strlen(value)))
        return error_new(PYRO_ERROR_INVALID, "the value of %s must be at most %d bytes of UTF-8",
                         name, LONGEST_VALUE);
    return NULL;
}

struct pyro_error *tags_set(struct tags *tags, const char *name, const char *value)
{
    TRY(check(name, value));
    struct series_label label = {arena_strdup(&tags->text, name), arena_strdup(&tags->text, value)};
    if (!label.name || !label.value)
        return error_no_memory();
    vec_each (old, &tags->labels) {
        if (!strcmp(old->name, name)) {
            *old = label;
            return NULL;
        }
    }
    return vec_push(&tags->labels, label) ? NULL : error_no_memory();
}

struct pyro_error *tags_set_pair(struct tags *tags, const char *pair)
{
    AUTO_FREE char *name = strdup(pair);
    if (!name)
        return error_no_memory();
    char *value = strchr(name, '=');
    if (!value)
        return error_new(PYRO_ERROR_INVALID, "\"%s\" is not a tag; write it as name=value", pair);
    *value++ = '\0';
    return tags_set(tags, trim_blanks(name), trim_blanks(value));
}

struct pyro_error *tags_set_application(struct tags *tags, const char *application)
{
    AUTO_FREE char *copy = strdup(application);
    if (!copy)
        return error_no_memory();
    char *pairs = trim_blanks(copy), *service = trim_blanks(strsep(&pairs, "{"));
    char *end = pairs ? strchr(pairs, '}') : NULL;
    if (!*service || strchr(service, '}') || (pairs && (!end || end[1])))
        return error_new(PYRO_ERROR_INVALID,
                         "\"%s\" is not an application name; write it like shop or shop{env=prod}",
                         application);
    TRY(tags_set(tags, LABEL_SERVICE, service));
    if (end)
        *end = '\0';
    for (char *pair; (pair = strsep(&pairs, ","));)
        if (*trim_blanks(pair))
            TRY(tags_set_pair(tags, pair));
    return NULL;
}

struct pyro_error *tags_copy(struct tags *to, const struct tags *from, const char *except)
{
    vec_each (tag, &from->labels)
        if (!except || strcmp(tag->name, except) != 0)
            TRY(tags_set(to, tag->name, tag->value));
    return NULL;
}

void tags_deinit(struct tags *tags)
{
    vec_deinit(&tags->labels);
    arena_deinit(&tags->text);
}
