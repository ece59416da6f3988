#include "server/legacy_app.h"

#include <string.h>

#include "base/clock.h"
#include "profile/value_text.h"
#include "server/app_suffix.h"

#define DEFAULT_SUFFIX "cpu"
#define ASSUMED_SAMPLE_RATE 100 // of a count whose period was never sent

// An upload that names its service in braces has its app in app_name.
static const char *const owner_labels[] = {LABEL_SERVICE, "app_name"};
static const char *const source_labels[] = {LABEL_SERVICE, "app_name", LABEL_PROFILE_TYPE,
                                            "pyroscope_spy", "spy_name"};

/** The series that agree in `source_labels`, seen as an app. */
struct source {
    struct series_labels labels;
    struct profile_type type;
    const char *app, *suffix;
    int rank; // 0 if it is no part of the app
};

typedef VEC(struct source) source_list;

static struct pyro_error *find_sources(struct store *store, const struct query *query,
                                       struct arena *arena, source_list *out)
{
    struct series_list found;
    TRY(query_series(store, query, source_labels, ARRAY_LEN(source_labels), arena, &found));
    for (size_t i = 0; i < found.len; i++) {
        struct source source = {found.items[i]};
        TRY(profile_type_parse(series_labels_get(source.labels, LABEL_PROFILE_TYPE), arena,
                               &source.type));
        if (!vec_push(out, source))
            return error_no_memory();
    }
    return NULL;
}

static struct flamebearer_metadata metadata_of(const struct source *source)
{
    const struct app_suffix *known = app_suffix_find(source->suffix);
    int64_t unit_ns = unit_nanoseconds(source->type.sample_unit);
    const char *units = known                                        ? known->legacy_units
                        : unit_ns                                    ? "samples"
                        : !strcmp(source->type.sample_unit, "bytes") ? "bytes"
                                                                     : "objects";
    const char *spy = series_labels_get(source->labels, "pyroscope_spy");
    return (struct flamebearer_metadata){
        .name = source->app,
        .units = units,
        .spy_name = *spy ? spy : series_labels_get(source->labels, "spy_name"),
        .sample_rate =
            unit_ns && !strcmp(units, "samples") ? NS_PER_SEC / unit_ns : ASSUMED_SAMPLE_RATE,
    };
}

// An upload of pprof or JFR to "shop.cpu" keeps the suffix in its service's name. One that does not
// fit the type, as in the CPU time of "video.live", is a true part of the name.
static size_t stem_len(const char *owner, const struct profile_type *type)
{
    const char *dot = strrchr(owner, '.');
    bool is_suffix =
        dot && dot > owner && app_suffix_find(dot + 1) && app_suffix_rank(dot + 1, type);
    return is_suffix ? (size_t)(dot - owner) : strlen(owner);
}

static void consider_suffix(struct source *source, const char *owner, size_t len)
{
    if (strncmp(source->app, owner, len) != 0 || source->app[len] != '.')
        return;
    const char *suffix = source->app + len + 1;
    int rank = app_suffix_rank(suffix, &source->type);
    if (rank > source->rank) {
        source->rank = rank;
        source->suffix = suffix;
    }
}

static void rank_by_suffix(struct source *source, const char *owner)
{
    consider_suffix(source, owner, strlen(owner));
    consider_suffix(source, owner, stem_len(owner, &source->type));
}

// Stacks that were uploaded with no known suffix are CPU time.
static void rank_by_whole_name(struct source *source, const char *owner)
{
    if (!strcmp(source->app, owner)) {
        source->suffix = DEFAULT_SUFFIX;
        source->rank = app_suffix_rank(DEFAULT_SUFFIX, &source->type);
    }
}

// Returns the best source for the app, or NULL.
static const struct source *rank_sources(source_list *sources, const char *app,
                                         void (*rank)(struct source *source, const char *owner))
{
    const struct source *best = NULL;
    vec_each (source, sources) {
        source->app = app;
        for (size_t i = 0; i < ARRAY_LEN(owner_labels); i++) {
            const char *owner = series_labels_get(source->labels, owner_labels[i]);
            if (*owner)
                rank(source, owner);
        }
        if (source->rank > (best ? best->rank : 0))
            best = source;
    }
    return best;
}

// Another SDK's name for the same measure adds up with it. But a count of samples comes beside
// other columns of the same upload, and is only a last resort.
static bool adds_up_with(const struct source *source, const struct source *best)
{
    bool counts_samples = !strncmp(source->type.sample_type, "sample", strlen("sample"));
    return source->rank && !strcmp(source->type.sample_unit, best->type.sample_unit) &&
           (source->rank == best->rank || !counts_samples);
}

// Describes an app that has no profiles, by its name alone.
static struct source absent_source(const char *app)
{
    const char *dot = strrchr(app, '.');
    const struct app_suffix *suffix =
        app_suffix_find(dot ? dot + 1 : "") ?: app_suffix_find(DEFAULT_SUFFIX);
    return (struct source){.type = {suffix->name, suffix->sample_type, suffix->unit, "", ""},
                           .app = app,
                           .suffix = suffix->text};
}

static bool has_source(struct series_labels labels, struct series_labels source)
{
    for (size_t i = 0; i < ARRAY_LEN(source_labels); i++)
        if (strcmp(series_labels_get(labels, source_labels[i]),
                   series_labels_get(source, source_labels[i])) != 0)
            return false;
    return true;
}

static bool is_of_app(void *context, struct series_labels labels)
{
    const struct legacy_selection *selection = context;
    vec_each (source, &selection->sources)
        if (has_source(labels, *source))
            return true;
    return false;
}

static void use_selectors(struct legacy_selection *selection)
{
    selection->query.selectors = selection->flameql.selectors.items;
    selection->query.selector_count = selection->flameql.selectors.len;
}

// This changes no answer, but lets the store skip the other services.
static struct pyro_error *require_sole_service(struct legacy_selection *selection)
{
    const char *service = NULL;
    vec_each (source, &selection->sources) {
        const char *own = series_labels_get(*source, LABEL_SERVICE);
        if (service && strcmp(service, own) != 0)
            return NULL;
        service = own;
    }
    TRY(flameql_require(&selection->flameql, LABEL_SERVICE, service ?: selection->flameql.app));
    use_selectors(selection);
    return NULL;
}

struct pyro_error *legacy_select(struct store *store, struct legacy_selection *selection)
{
    const char *app = selection->flameql.app;
    struct arena *arena = &selection->flameql.strings;
    struct query *query = &selection->query;
    use_selectors(selection);
    AUTO(vec_deinit) source_list sources = {0};
    TRY(find_sources(store, query, arena, &sources));

    struct source absent = absent_source(app);
    const struct source *best = rank_sources(&sources, app, rank_by_suffix)
                                    ?: rank_sources(&sources, app, rank_by_whole_name) ?: &absent;
    vec_each (source, &sources)
        if (adds_up_with(source, best) && !vec_push(&selection->sources, source->labels))
            return error_no_memory();

    selection->metadata = metadata_of(best);
    selection->unit = best->type.sample_unit;
    query->accepts = is_of_app;
    query->accepts_context = selection;
    if (profile_type_is_in_use(best->type.sample_type))
        query->arithmetic = QUERY_DIVIDE_BY_PROFILES;
    query->profile_type = profile_type_id(&best->type, arena);
    return query->profile_type ? require_sole_service(selection) : error_no_memory();
}

void legacy_selection_deinit(struct legacy_selection *selection)
{
    flameql_deinit(&selection->flameql);
    vec_deinit(&selection->sources);
}

struct pyro_error *legacy_check_comparable(const struct legacy_selection *left,
                                           const struct legacy_selection *right)
{
    const struct flamebearer_metadata *a = &left->metadata, *b = &right->metadata;
    if (strcmp(a->units, b->units) != 0)
        return error_new(PYRO_ERROR_INVALID, "the left side is in %s and the right side in %s",
                         a->units, b->units);
    if (left->sources.len && right->sources.len && a->sample_rate != b->sample_rate)
        return error_new(PYRO_ERROR_INVALID, "the left side's unit is %s and the right side's %s",
                         left->unit, right->unit);
    return NULL;
}

static struct pyro_error *name_source(struct source source, struct arena *arena, source_list *out)
{
    source.suffix = app_suffix_of(&source.type);
    source.rank = app_suffix_rank(source.suffix, &source.type);
    for (size_t i = 0; i < ARRAY_LEN(owner_labels); i++) {
        const char *owner = series_labels_get(source.labels, owner_labels[i]);
        if (!*owner)
            continue;
        source.app = arena_printf(arena, "%.*s.%s", (int)stem_len(owner, &source.type), owner,
                                  source.suffix);
        if (!source.app || !vec_push(out, source))
            return error_no_memory();
    }
    return NULL;
}

static int compare_sources(const void *left, const void *right)
{
    const struct source *a = left, *b = right;
    return strcmp(a->app, b->app)
               ?: COMPARE(b->rank, a->rank) ?: series_labels_compare(a->labels, b->labels);
}

struct pyro_error *legacy_list_apps(struct store *store, const struct query *query,
                                    struct arena *arena, struct legacy_apps *out)
{
    AUTO(vec_deinit) source_list sources = {0}, named = {0};
    TRY(find_sources(store, query, arena, &sources));
    vec_each (source, &sources)
        TRY(name_source(*source, arena, &named));
    vec_sort(&named, compare_sources);

    *out = (struct legacy_apps){arena_array(arena, struct flamebearer_metadata, named.len)};
    if (!out->items)
        return error_no_memory();
    vec_each (source, &named)
        if (source == named.items || strcmp(source->app, source[-1].app) != 0)
            out->items[out->len++] = metadata_of(source);
    return NULL;
}
