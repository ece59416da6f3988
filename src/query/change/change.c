// Runs the stages of a comparison, and puts its outcome into sentences.
#include <math.h>

#include "query/change/blame.h"
#include "query/change/places.h"

enum {
    MOST_SENTENCES = 5
};

static struct pyro_error *say(struct change *change, const char *sentence)
{
    change->summary.items[change->summary.len++] = sentence;
    return sentence ? NULL : error_no_memory();
}

static const char *sentence_on_blame(const struct change *change, struct arena *arena)
{
    const struct finding *first = change->findings;
    if (!change->finding_count || !first->is_significant)
        return "No function changed by more than the variation between profiles explains.";
    size_t others = 0;
    for (size_t i = 1; i < change->finding_count; i++)
        others += change->findings[i].is_significant;
    const char *what = first->scope == FINDING_CALL
                           ? arena_printf(arena, " in its calls to %s", first->callee)
                       : first->novelty == CODE_NEW     ? ", as new code"
                       : first->novelty == CODE_REMOVED ? ", as it is gone"
                                                        : "";
    const char *more = others ? arena_printf(arena, " %zu more %s changed too.", others,
                                             others > 1 ? "functions" : "function")
                              : "";
    return !what || !more
               ? NULL
               : arena_printf(arena, "%s %s %.1f%% %s the total%s.%s", first->function,
                              first->share > 0 ? "adds" : "saves", 100 * fabs(first->share),
                              first->share > 0 ? "to" : "of", what, more);
}

static const char *sentence_on_requests(const struct change *change, struct arena *arena)
{
    if (change->slowdown == 0)
        return arena_printf(
            arena,
            "There were %.2f times the requests, and the other code costs the same for each.",
            change->load);
    return arena_printf(
        arena, "There were %.2f times the requests, and all code costs %.0f%% %s for each.",
        change->load, 100 * fabs(change->slowdown), change->slowdown > 0 ? "more" : "less");
}

static const char *sentence_on_growth(const struct change *change, struct arena *arena)
{
    const char *per = change->instances[AFTER] ? " per instance" : "";
    const char *causes = change->growth > 1 ? "A uniform slowdown and more load"
                                            : "A uniform speed-up and less load";
    return arena_printf(
        arena, "%s%s costs %.2f times as much%s. %s look alike; request counts tell them apart.",
        *change->grown_under ? "All under " : "Unchanged code", change->grown_under, change->growth,
        per, causes);
}

static struct pyro_error *summarise(struct change *change, struct arena *arena)
{
    if (!(change->summary.items = arena_array(arena, const char *, MOST_SENTENCES)))
        return error_no_memory();
    TRY(say(change, sentence_on_blame(change, arena)));
    if (change->load > 0)
        TRY(say(change, sentence_on_requests(change, arena)));
    else if (change->growth_is_significant)
        TRY(say(change, sentence_on_growth(change, arena)));
    if (change->instances[BEFORE] != change->instances[AFTER])
        TRY(say(change, arena_printf(arena, "Instances: %zu before and %zu after.",
                                     change->instances[BEFORE], change->instances[AFTER])));
    if (change->replicates[BEFORE] < 2 && change->replicates[AFTER] < 2)
        TRY(say(change, "With one profile a side, only the noise of sampling is known."));
    return NULL;
}

static struct pyro_error *begin(const double requests[SIDES], struct change *out)
{
    *out = (struct change){0};
    if (requests[BEFORE] == 0 && requests[AFTER] == 0)
        return NULL;
    out->load = requests[AFTER] / requests[BEFORE];
    return requests[BEFORE] > 0 && isnormal(out->load) && out->load > 0
               ? NULL
               : error_new(PYRO_ERROR_INVALID, "give the requests of both sides, above 0");
}

struct pyro_error *change_of_queries(struct store *store, const struct query queries[SIDES],
                                     const double requests[SIDES], struct arena *arena,
                                     struct change *out)
{
    TRY(begin(requests, out));
    if (out->load > 0 && query_averages_over_time(&queries[AFTER]))
        return error_new(PYRO_ERROR_INVALID,
                         "what is in use does not add up over requests; leave their counts out");
    AUTO(evidence_deinit) struct evidence evidence = {0};
    TRY(evidence_of_queries(&evidence, store, queries, arena, out));
    TRY(assign_blame(&evidence, arena, out));
    TRY(find_places(store, queries, arena, out));
    return summarise(out, arena);
}

struct pyro_error *change_of_runs(const struct run_list runs[SIDES], const char *sample_type,
                                  const double requests[SIDES], struct arena *arena,
                                  struct change *out)
{
    TRY(begin(requests, out));
    AUTO(evidence_deinit) struct evidence evidence = {0};
    TRY(evidence_of_runs(&evidence, runs, sample_type, arena, out));
    TRY(assign_blame(&evidence, arena, out));
    return summarise(out, arena);
}
