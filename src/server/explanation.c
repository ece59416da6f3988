#include "server/explanation.h"

#include <math.h>

#include "net/message.h"

static double rounded(double value, double parts)
{
    return round(value * parts) / parts;
}

static struct pyro_error *describe_finding(const struct finding *finding, struct arena *arena,
                                           Pyrometer__V1__Finding *out)
{
    static const char *const scopes[] = {
        [FINDING_SELF] = "self", [FINDING_TOTAL] = "total", [FINDING_CALL] = "call"};
    static const char *const novelties[] = {
        [CODE_ON_BOTH_SIDES] = "", [CODE_NEW] = "new", [CODE_REMOVED] = "removed"};
    out->function = (char *)finding->function;
    out->scope = (char *)scopes[finding->scope];
    out->callee = (char *)finding->callee;
    out->caller = (char *)finding->caller;
    out->code = (char *)novelties[finding->novelty];
    out->before = round(finding->costs[BEFORE]);
    out->after = round(finding->costs[AFTER]);
    out->expected = round(finding->expected);
    out->percent = rounded(100 * finding->share, 100);
    out->score = rounded(finding->score, 10);
    out->significant = finding->is_significant;
    out->n_places = finding->place_count;
    if (!(out->places = message_list(&pyrometer__v1__place__descriptor, out->n_places, arena)))
        return error_no_memory();
    for (size_t i = 0; i < out->n_places; i++) {
        const struct change_place *place = &finding->places[i];
        out->places[i]->label = (char *)place->label.name;
        out->places[i]->value = (char *)place->label.value;
        out->places[i]->share_of_change = rounded(place->share_of_change, 100);
        out->places[i]->share_of_cost = rounded(place->share_of_cost, 100);
    }
    return NULL;
}

struct pyro_error *explanation_of(const struct change *change, struct arena *arena,
                                  Pyrometer__V1__Explanation *out)
{
    pyrometer__v1__explanation__init(out);
    out->summary = (char **)change->summary.items;
    out->n_summary = change->summary.len;
    out->sample_type = (char *)change->sample_type;
    out->unit = (char *)change->unit;
    out->total_before = round(change->totals[BEFORE]);
    out->total_after = round(change->totals[AFTER]);
    out->growth = rounded(change->growth, 1000);
    out->slowdown_percent = rounded(100 * change->slowdown, 100);
    out->regression_percent = rounded(100 * change->regression, 100);
    out->n_findings = change->finding_count;
    out->findings = message_list(&pyrometer__v1__finding__descriptor, out->n_findings, arena);
    if (!out->findings)
        return error_no_memory();
    for (size_t i = 0; i < out->n_findings; i++)
        TRY(describe_finding(&change->findings[i], arena, out->findings[i]));
    return NULL;
}

struct pyro_error *requests_parse(const char *text, double out[SIDES])
{
    out[BEFORE] = out[AFTER] = 0;
    if (!text)
        return NULL;
    char *rest;
    out[BEFORE] = strtod(text, &rest);
    out[AFTER] = *rest == ',' ? strtod(rest + 1, &rest) : 0;
    if (*rest || !(out[BEFORE] > 0 && out[AFTER] > 0))
        return error_new(PYRO_ERROR_INVALID,
                         "give the requests before and after, as in 1200,1500, and not \"%s\"",
                         text);
    return NULL;
}
