#include "query/scan.h"

#include "profile/profile_type.h"
#include "query/meter.h"
#include "query/selector.h"

enum {
    PROFILES_PER_CHECK = 256
};

struct scanner {
    const struct query *query;
    const struct visitor *visitor;
    struct selector selector;
    struct store_view own_view;
    size_t profiles;
};

static void scanner_deinit(struct scanner *scanner)
{
    selector_deinit(&scanner->selector);
    store_view_deinit(&scanner->own_view);
}

static bool has_type(const struct query *query)
{
    return query->profile_type && *query->profile_type;
}

struct pyro_error *query_check(const struct query *query, bool needs_type)
{
    if (query->start_ms > query->end_ms)
        return error_new(PYRO_ERROR_INVALID, "the time range ends before it starts");
    if (needs_type && !has_type(query))
        return error_new(PYRO_ERROR_INVALID, "the query has no profile type; give one, such as "
                                             "process_cpu:cpu:nanoseconds:cpu:nanoseconds");
    return NULL;
}

static struct pyro_error *match_series(struct scanner *scanner, struct series_labels labels,
                                       bool *out)
{
    const struct query *query = scanner->query;
    *out = true;
    if (!scanner->visitor->wants_neighbours)
        TRY(selector_matches(&scanner->selector, labels, out));
    if (*out && query->accepts)
        *out = query->accepts(query->accepts_context, labels);
    return NULL;
}

static struct pyro_error *offer_series(void *context, struct series_labels labels,
                                       struct series_tag *tag)
{
    struct scanner *scanner = context;
    const struct visitor *visitor = scanner->visitor;
    TRY(limits_check_time(&scanner->query->limits));
    TRY(match_series(scanner, labels, &tag->is_wanted));
    return tag->is_wanted && visitor->on_series ? visitor->on_series(visitor->context, labels, tag)
                                                : NULL;
}

static struct pyro_error *pass_profile(void *context, const struct stored_profile *profile,
                                       struct series_tag tag)
{
    struct scanner *scanner = context;
    if (++scanner->profiles % PROFILES_PER_CHECK == 0)
        TRY(limits_check_time(&scanner->query->limits));
    return scanner->visitor->on_profile(scanner->visitor->context, profile, tag);
}

// Gives the ID as the store has it, which is without a sixth part.
static struct pyro_error *stored_type_id(const char *id, struct arena *arena, const char **out)
{
    struct profile_type type;
    TRY(profile_type_parse(id, arena, &type));
    *out = profile_type_id(&type, arena);
    return *out ? NULL : error_no_memory();
}

struct pyro_error *query_scan(struct store *store, const struct query *query,
                              const struct visitor *visitor)
{
    TRY(query_check(query, false));
    TRY(limits_check_time(&query->limits));
    AUTO(scanner_deinit) struct scanner scanner = {query, visitor};
    for (size_t i = 0; i < query->selector_count; i++)
        TRY(selector_parse(&scanner.selector, query->selectors[i]));
    struct store_scan scan = {
        .tenant = query->tenant,
        .service = selector_demands(&scanner.selector, LABEL_SERVICE),
        .type = selector_demands(&scanner.selector, LABEL_PROFILE_TYPE),
        .start_ms = query->start_ms,
        .end_ms = query->end_ms,
        .rollups = visitor->rollups,
        .rollups_from_ms = visitor->rollups_from_ms,
        .on_series = offer_series,
        .on_profile = visitor->on_profile ? pass_profile : NULL,
        .context = &scanner,
    };
    if (has_type(query) && !query->accepts)
        TRY(stored_type_id(query->profile_type, &scanner.selector.arena, &scan.type));
    if (!visitor->wants_neighbours)
        TRY(selector_as_filter(&scanner.selector, &scan.filter));
    struct store_view *view = visitor->view ?: &scanner.own_view;
    *view = (struct store_view){store, query->warnings};
    return store_scan(view, &scan);
}
