#include "query/selector.h"

#include <string.h>

#include "discover/regex.h"

void selector_deinit(struct selector *selector)
{
    vec_each (matcher, &selector->matchers)
        regex_destroy(matcher->regex);
    vec_deinit(&selector->matchers);
    arena_deinit(&selector->arena);
}

static struct pyro_error *matcher_holds(struct matcher *matcher, const char *value, bool *out)
{
    bool is_match;
    if (matcher->regex)
        TRY(error_wrap(regex_matches(matcher->regex, value, &is_match), "the regex for label %s",
                       matcher->name));
    else
        is_match = !strcmp(value, matcher->value);
    *out = is_match != matcher->is_negated;
    return NULL;
}

struct pyro_error *selector_matches(struct selector *selector, struct series_labels labels,
                                    bool *out)
{
    *out = true;
    vec_each (matcher, &selector->matchers)
        if (*out)
            TRY(matcher_holds(matcher, series_labels_get(labels, matcher->name), out));
    return NULL;
}

static struct pyro_error *admits(void *context, struct series_label label, bool *out)
{
    struct selector *selector = context;
    *out = true;
    vec_each (matcher, &selector->matchers)
        if (*out && !strcmp(matcher->name, label.name))
            TRY(matcher_holds(matcher, label.value, out));
    return NULL;
}

struct pyro_error *selector_as_filter(struct selector *selector, struct label_filter *out)
{
    const char **names = arena_array(&selector->arena, const char *, selector->matchers.len);
    if (!names)
        return error_no_memory();
    *out = (struct label_filter){names, 0, admits, selector};
    vec_each (matcher, &selector->matchers) {
        size_t at = 0;
        while (at < out->name_count && strcmp(names[at], matcher->name) != 0)
            at++;
        names[at] = matcher->name;
        out->name_count = MAX(out->name_count, at + 1);
    }
    return NULL;
}

const char *selector_demands(const struct selector *selector, const char *name)
{
    vec_each (matcher, &selector->matchers)
        if (!matcher->regex && !matcher->is_negated && !strcmp(matcher->name, name))
            return matcher->value;
    return NULL;
}
