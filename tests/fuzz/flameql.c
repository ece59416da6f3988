// Any text is either refused as FlameQL, or stands for selectors that are valid.
#include "query/flameql.h"

#include "query/selector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(flameql_deinit) struct flameql query = {0};
    AUTO(error_release)
    struct pyro_error *refusal = flameql_parse(arena_copy(&arena, data, size), &query);
    if (refusal)
        return 0;
    vec_each (text, &query.selectors) {
        AUTO(selector_deinit) struct selector selector = {0};
        AUTO(error_release) struct pyro_error *err = selector_parse(&selector, *text);
        if (err ? pyro_error_code(err) != PYRO_ERROR_LIMIT : selector.matchers.len != 1)
            abort();
    }
    return 0;
}
