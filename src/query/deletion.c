#include "query/scan.h"
#include "query/selector.h"
#include "store/upkeep.h"

struct pyro_error *query_delete(struct store *store, const struct query *query)
{
    TRY(query_check(query, false));
    AUTO(selector_deinit) struct selector selector = {0};
    for (size_t i = 0; i < query->selector_count; i++)
        TRY(selector_parse(&selector, query->selectors[i]));
    if (!selector.matchers.len)
        return error_new(PYRO_ERROR_INVALID, "the selector is empty; to delete everything, give "
                                             "{service_name=~\".*\"}");
    struct store_deletion deletion = {query->tenant, query->start_ms, query->end_ms};
    TRY(selector_as_filter(&selector, &deletion.filter));
    return store_delete(store, &deletion);
}
