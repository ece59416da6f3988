// Where the functions of a merge come from. Of several with one name, the first found stands.
#pragma once

#include "query/query.h"

/** A zeroed one knows none. */
struct origins {
    VEC(struct origin) of_names;
    struct intern texts;
};

void origins_deinit(struct origins *origins);

bool origins_know(const struct origins *origins, uint32_t name);

/** Learns those of `names` that `symbols` has, as the names of functions, files or modules. */
struct pyro_error *origins_find(struct origins *origins, const struct intern *names,
                                const struct pyro_profile *symbols, enum frame_grouping grouping);

/** Sets a function's file, module and kind. */
struct pyro_error *origins_describe(const struct origins *origins, uint32_t name,
                                    struct arena *arena, struct top_function *out);
