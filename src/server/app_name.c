#include "server/app_name.h"

#include <ctype.h>
#include <string.h>

// Far more than the store takes. It bounds the search for repeated names.
#define MAX_LABELS 1024

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static struct pyro_error *check_word(const char *what, const char *word, const char *signs)
{
    if (!*word)
        return error_new(PYRO_ERROR_INVALID, "the %s is empty; write name=app{label=value}", what);
    for (const char *c = word; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(signs, *c))
            return error_new(PYRO_ERROR_INVALID,
                             "the %s \"%.200s\" may hold only ASCII letters, digits and %s", what,
                             word, signs);
    return NULL;
}

static struct pyro_error *take_pair(struct app_name *name, const char *label, char *value)
{
    TRY(check_word("label name", label, "_."));
    if (!strcmp(label, LABEL_NAME))
        name->app = value;
    else if (strncmp(label, "__", 2) != 0 || !strcmp(label, "__session_id__"))
        return app_name_set(name, label, value);
    return NULL;
}

// Like Pyroscope, this passes over a last pair that has no "=", or no "," or "}" after it.
static struct pyro_error *parse_labels(struct app_name *name, char *rest)
{
    for (char ending = ','; ending == ',';) {
        char *equals = rest + strcspn(rest, "=}");
        if (*equals != '=')
            break;
        char *end = equals + strcspn(equals, ",}");
        ending = *end;
        *equals = *end = '\0';
        if (ending)
            TRY(take_pair(name, trim(rest), trim(equals + 1)));
        rest = end + 1;
    }
    return NULL;
}

struct pyro_error *app_name_parse(const char *text, struct app_name *out)
{
    char *rest = arena_strdup(&out->strings, text);
    if (!rest)
        return error_no_memory();
    out->app = trim(strsep(&rest, "{"));
    if (rest)
        TRY(parse_labels(out, rest));
    return check_word("application name", out->app, "_./-");
}

void app_name_deinit(struct app_name *name)
{
    vec_deinit(&name->labels);
    arena_deinit(&name->strings);
}

struct pyro_error *app_name_set(struct app_name *name, const char *label, const char *value)
{
    vec_each (known, &name->labels) {
        if (!strcmp(known->name, label)) {
            known->value = value;
            return NULL;
        }
    }
    if (name->labels.len == MAX_LABELS)
        return error_new(PYRO_ERROR_INVALID, "the name has more than %d labels", MAX_LABELS);
    return vec_push(&name->labels, (struct series_label){label, value}) ? NULL : error_no_memory();
}

const char *app_name_get(const struct app_name *name, const char *label)
{
    return series_labels_get(app_name_labels(name), label);
}
