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

struct pyro_error *selector_matches(struct selector *selector, struct series_labels labels,
                                    bool *out)
{
    *out = false;
    vec_each (matcher, &selector->matchers) {
        const char *value = series_labels_get(labels, matcher->name);
        bool is_match;
        if (matcher->regex)
            TRY(error_wrap(regex_matches(matcher->regex, value, &is_match),
                           "the regex for label %s", matcher->name));
        else
            is_match = !strcmp(value, matcher->value);
        if (is_match == matcher->is_negated)
            return NULL;
    }
    *out = true;
    return NULL;
}

const char *selector_demands(const struct selector *selector, const char *name)
{
    vec_each (matcher, &selector->matchers)
        if (!matcher->regex && !matcher->is_negated && !strcmp(matcher->name, name))
            return matcher->value;
    return NULL;
}
