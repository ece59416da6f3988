#include "server/app_name.h"

#include <ctype.h>
#include <string.h>

// Far more than the store takes by default. It bounds the search for repeated names.
#define MAX_LABELS 1024

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

// Any text will do, as it does in Push, but for what shows that the name was put together wrongly.
static struct pyro_error *check_app(const char *app)
{
    if (!*app)
        return error_new(PYRO_ERROR_INVALID,
                         "the application name is empty; write name=app{label=value}");
    for (const char *c = app; *c; c++)
        if (*c == '}' || iscntrl((unsigned char)*c))
            return error_new(
                PYRO_ERROR_INVALID,
                "the application name \"%.200s\" holds %s; write name=app{label=value}", app,
                *c == '}' ? "a } with no { before it" : "a control character");
    return NULL;
}

static struct pyro_error *take_pair(struct app_name *name, const char *label, char *value)
{
    if (!strcmp(label, LABEL_NAME))
        name->app = value;
    else if (strncmp(label, "__", 2) != 0 || !strcmp(label, "__session_id__"))
        return app_name_set(name, label, value);
    return NULL;
}

// This passes over a pair that has no "=", and like Pyroscope, a last one with no "}" after it.
static struct pyro_error *parse_labels(struct app_name *name, char *rest)
{
    for (char ending = ','; ending == ',';) {
        char *equals = rest + strcspn(rest, "=}");
        if (*equals != '=')
            break;
        char *end = equals + strcspn(equals, ",}");
        ending = *end;
        *equals = *end = '\0';
        char *comma = strrchr(rest, ',');
        if (ending)
            TRY(take_pair(name, trim(comma ? comma + 1 : rest), trim(equals + 1)));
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
    return check_app(out->app);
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
