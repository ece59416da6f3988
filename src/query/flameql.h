// FlameQL, the query language of Pyroscope 0.37: shop.cpu{env="prod",region=~"eu"}.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/** A zeroed one is empty and ready. */
struct flameql {
    const char *app;             // with its suffix
    VEC(const char *) selectors; // the same conditions, in the syntax of query/selector.h
    struct arena strings;
};

/**
 * Values take double quotes and are not unescaped. A regex matches anywhere in a value, and never a
 * label that is missing. Unlike in 0.37, an app may have "/" and ":" in its name and a label ".",
 * as uploads may.
 */
struct pyro_error *flameql_parse(const char *text, struct flameql *out);
void flameql_deinit(struct flameql *query);

/** Adds the condition label="value". */
struct pyro_error *flameql_require(struct flameql *query, const char *label, const char *value);
