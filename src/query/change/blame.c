// The suspect that best tells changed stacks from unchanged ones is blamed, and its stacks are set
// aside. A caller is a worse fit, as it has unchanged stacks too, and so is a callee, as it lacks
// some changed ones. That is repeated on what is left.
#include "query/change/blame.h"

#include <math.h>
#include <string.h>

#include "query/change/statistics.h"

#define LEAST_SHARE 0.005 // of the total, for a change to be listed
#define LEAST_SCORE 1.0   // likewise
#define MAIN_CALLER_SHARE 0.6
#define LEAST_PART (1.0 / 3) // of a change, for some of its stacks to be blamed in its place
#define GROWTH_SCORE 3.0

enum {
    MOST_SIGNIFICANT = 20,
    MOST_OTHERS = 5,
    MOST_NARROWINGS = 3
};

struct judge {
    struct suspects suspects;
    struct change *change;
    struct arena *arena;
    struct expectation expectation;
    double threshold, whole_before;
    bool *is_left, *is_inside; // by node
};

static void judge_deinit(struct judge *judge)
{
    suspects_deinit(&judge->suspects);
    free(judge->is_left);
    free(judge->is_inside);
}

static const char *name_of(const struct judge *judge, uint32_t name)
{
    return call_tree_name(&judge->suspects.evidence->tree, name);
}

static double excess_of(const struct suspect *suspect, double scale)
{
    return suspect->sums[AFTER] - scale * suspect->sums[BEFORE];
}

static double score_of(const struct judge *judge, const struct suspect *suspect)
{
    return surprise(suspect, &judge->expectation, judge->change->replicates);
}

static bool stands_out(const struct judge *judge, const struct suspect *suspect, double least_score)
{
    double scale = judge->expectation.scale;
    return fabs(excess_of(suspect, scale)) >= LEAST_SHARE * scale * judge->whole_before &&
           score_of(judge, suspect) >= least_score;
}

static bool is_significant(const struct judge *judge, const struct suspect *suspect)
{
    return stands_out(judge, suspect, judge->threshold);
}

// Of suspects with nearly the same stacks, the simplest account wins: the innermost function of
// code that was there before, and the outermost of code that came or went.
static double fit_of(const struct suspect *suspect, double scale)
{
    double fit = deviance(suspect->sums, scale), depth = 1e-9 * suspect->depth;
    if (suspect->scope == FINDING_CALL)
        return 0.94 * fit;
    if (suspect_is_novel(suspect))
        return fit * (suspect->scope == FINDING_TOTAL ? 1 - depth : 0.97);
    return fit * (suspect->scope == FINDING_TOTAL ? 0.97 + depth : 1);
}

static bool can_be_blamed(const struct judge *judge, const struct suspect *suspect)
{
    return suspect->function != CALL_TREE_ROOT &&
           strcmp(name_of(judge, suspect->function), FRAME_TRUNCATED) != 0;
}

static const struct suspect *find_best(const struct judge *judge, double least_score)
{
    const struct suspect *best = NULL;
    double best_fit = 0;
    vec_each (suspect, &judge->suspects.all) {
        double fit = fit_of(suspect, judge->expectation.scale);
        if (fit > best_fit && can_be_blamed(judge, suspect) &&
            stands_out(judge, suspect, least_score)) {
            best = suspect;
            best_fit = fit;
        }
    }
    return best;
}

static void mark_inside(struct judge *judge, const struct suspect *suspect)
{
    suspects_mark(&judge->suspects, suspect, judge->is_inside);
    for (size_t node = 0; node < judge->suspects.evidence->tree.nodes.len; node++)
        judge->is_inside[node] &= judge->is_left[node];
}

// With the counts of one suspect's stacks, finds a part of them that has changed more than the
// rest.
static const struct suspect *find_hot_spot(const struct judge *judge)
{
    const struct suspect *whole = &judge->suspects.whole, *best = NULL;
    double scale = judge->expectation.scale, excess = excess_of(whole, scale), best_fit = 0;
    vec_each (part, &judge->suspects.all) {
        double before = whole->sums[BEFORE] - part->sums[BEFORE];
        double after = whole->sums[AFTER] - part->sums[AFTER];
        if (before < 1 || after < 1 || excess_of(part, scale) / excess < LEAST_PART ||
            excess_of(part, after / before) / excess <= 0 || fit_of(part, scale) <= best_fit ||
            !can_be_blamed(judge, part))
            continue;
        struct expectation of_rest = {after / before, after / before, 1 / before + 1 / after};
        if (surprise(part, &of_rest, judge->change->replicates) >= judge->threshold) {
            best = part;
            best_fit = fit_of(part, scale);
        }
    }
    return best;
}

// Two changes under one caller fit that caller better than either fits alone.
static const struct suspect *narrow(struct judge *judge, const struct suspect *suspect)
{
    for (int i = 0; i < MOST_NARROWINGS && suspect->scope != FINDING_SELF; i++) {
        mark_inside(judge, suspect);
        suspects_count(&judge->suspects, judge->is_inside);
        const struct suspect *part = find_hot_spot(judge);
        suspects_count(&judge->suspects, judge->is_left);
        if (!part || !is_significant(judge, part))
            break;
        suspect = part;
    }
    return suspect;
}

// A caller of nearly everything has a steady share, however much one of its callees varies. If such
// a callee fits better, the change is that one's, and chance explains it.
static const struct suspect *find_noisy_part(struct judge *judge, const struct suspect *suspect)
{
    double scale = judge->expectation.scale, excess = excess_of(suspect, scale);
    double best_fit = fit_of(suspect, scale), size = suspect->sums[BEFORE] + suspect->sums[AFTER];
    const struct suspect *best = NULL;
    mark_inside(judge, suspect);
    suspects_count(&judge->suspects, judge->is_inside);
    vec_each (part, &judge->suspects.all) {
        if (fit_of(part, scale) > best_fit && excess_of(part, scale) / excess >= LEAST_PART &&
            part->sums[BEFORE] + part->sums[AFTER] < size / 2 && can_be_blamed(judge, part)) {
            best = part;
            best_fit = fit_of(part, scale);
        }
    }
    suspects_count(&judge->suspects, judge->is_left);
    return best && !is_significant(judge, best) ? best : NULL;
}

static const char *main_caller(const struct judge *judge, const struct suspect *suspect)
{
    double scale = judge->expectation.scale;
    const struct suspect *total = &judge->suspects.all.items[2 * (size_t)suspect->function + 1];
    vec_each (call, &judge->suspects.all)
        if (call->scope == FINDING_CALL && call->callee == suspect->function &&
            call->function != suspect->function &&
            excess_of(call, scale) / excess_of(total, scale) >= MAIN_CALLER_SHARE)
            return name_of(judge, call->function);
    return "";
}

static struct pyro_error *blame(struct judge *judge, const struct suspect *suspect,
                                const struct suspect *at_first, bool significant)
{
    const struct suspect *code =
        &at_first[suspect->scope == FINDING_CALL ? (size_t)(suspect - judge->suspects.all.items)
                                                 : 2 * (size_t)suspect->function + 1];
    struct finding finding = {
        arena_strdup(judge->arena, name_of(judge, suspect->function)),
        arena_strdup(judge->arena, main_caller(judge, suspect)),
        arena_strdup(judge->arena, suspect->callee ? name_of(judge, suspect->callee) : ""),
        suspect->scope,
        !suspect_is_novel(code) ? CODE_ON_BOTH_SIDES
        : code->sums[AFTER] > 0 ? CODE_NEW
                                : CODE_REMOVED,
        {suspect->sums[BEFORE], suspect->sums[AFTER]},
        .score = score_of(judge, suspect),
        .is_significant = significant};
    if (!finding.function || !finding.caller || !finding.callee)
        return error_no_memory();
    judge->change->findings[judge->change->finding_count++] = finding;
    mark_inside(judge, suspect);
    for (size_t node = 0; node < judge->suspects.evidence->tree.nodes.len; node++)
        judge->is_left[node] &= !judge->is_inside[node];
    suspects_count(&judge->suspects, judge->is_left);
    return significant ? estimate_scale(&judge->suspects, &judge->expectation) : NULL;
}

// Runs may do equal work or last equally long, whichever the scale is nearer to.
static struct pyro_error *expect(struct judge *judge)
{
    const struct evidence *evidence = judge->suspects.evidence;
    struct expectation *expectation = &judge->expectation;
    expectation->steady = evidence->extents[AFTER] / evidence->extents[BEFORE];
    TRY(estimate_scale(&judge->suspects, expectation));
    double distance = fabs(log(expectation->scale / expectation->steady));
    if (evidence->length_ratio > 0 &&
        fabs(log(expectation->scale / evidence->length_ratio)) < distance && distance > 0.2)
        expectation->steady = evidence->length_ratio;
    else if (evidence->is_of_runs && evidence->length_ratio <= 0 && distance > 0.2)
        expectation->steady = expectation->scale;
    return NULL;
}

// When most of the cost has grown alike, it may still all lie under one function.
static const char *find_what_grew(const struct judge *judge)
{
    const struct suspect *whole = &judge->suspects.whole, *best = NULL;
    double steady = judge->expectation.steady;
    vec_each (suspect, &judge->suspects.all)
        if (suspect->scope == FINDING_TOTAL && can_be_blamed(judge, suspect) &&
            excess_of(suspect, steady) > 0.9 * excess_of(whole, steady) &&
            suspect->sums[BEFORE] < 0.8 * whole->sums[BEFORE] &&
            (!best || fit_of(suspect, steady) > fit_of(best, steady)))
            best = suspect;
    return best ? name_of(judge, best->function) : "";
}

static struct pyro_error *judge_growth(struct judge *judge)
{
    const struct evidence *evidence = judge->suspects.evidence;
    const struct expectation *expectation = &judge->expectation;
    const struct suspect *whole = &judge->suspects.whole;
    struct change *change = judge->change;
    double variance = expectation->variance + RUN_TO_RUN * RUN_TO_RUN;
    double per_request = change->load > 0 ? expectation->scale / change->load : 1;
    change->slowdown = fabs(log(per_request)) > GROWTH_SCORE * sqrt(variance) ? per_request - 1 : 0;
    for (size_t side = 0; side < SIDES; side++)
        variance += fmax(whole->variances[side], 0) / pow(fmax(whole->sums[side], 1), 2);
    change->growth = expectation->scale * evidence->extents[BEFORE] / evidence->extents[AFTER];
    change->growth_is_significant = fabs(log(change->growth)) > GROWTH_SCORE * sqrt(variance);
    bool has_grown = change->growth_is_significant && expectation->scale > expectation->steady;
    change->grown_under = arena_strdup(judge->arena, has_grown ? find_what_grew(judge) : "");
    return change->grown_under ? NULL : error_no_memory();
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->is_significant != b->is_significant)
        return COMPARE(b->is_significant, a->is_significant);
    return COMPARE(b->share > 0, a->share > 0)
               ?: a->is_significant ? COMPARE(fabs(b->share), fabs(a->share))
                                    : COMPARE(b->score, a->score);
}

// Code that was only renamed comes and goes in equal parts.
static void sum_up(struct judge *judge)
{
    const struct evidence *evidence = judge->suspects.evidence;
    struct change *change = judge->change;
    double scale = judge->expectation.scale, increases = 0, added = 0, removed = 0;
    change->scale = scale * evidence->divisors[BEFORE] / evidence->divisors[AFTER];
    for (size_t i = 0; i < change->finding_count; i++) {
        struct finding *finding = &change->findings[i];
        finding->share = (finding->costs[AFTER] - scale * finding->costs[BEFORE]) /
                         (scale * judge->whole_before);
        for (size_t side = 0; side < SIDES; side++)
            finding->costs[side] *= evidence->quantum / evidence->divisors[side];
        finding->expected = change->scale * finding->costs[BEFORE];
        double share = finding->is_significant ? finding->share : 0;
        increases += fmax(share, 0);
        added += finding->novelty == CODE_NEW ? share : 0;
        removed -= finding->novelty == CODE_REMOVED ? share : 0;
    }
    change->regression = increases - fmin(added, removed) + fmax(change->slowdown, 0);
    qsort(change->findings, change->finding_count, sizeof *change->findings, compare_findings);
}

static struct pyro_error *find_all(struct judge *judge)
{
    size_t size = judge->suspects.all.len * sizeof(struct suspect);
    AUTO_FREE struct suspect *at_first = malloc(size);
    if (!at_first)
        return error_no_memory();
    memcpy(at_first, judge->suspects.all.items, size);
    const struct suspect *best;
    for (int i = 0; i < MOST_SIGNIFICANT && (best = find_best(judge, judge->threshold)); i++) {
        const struct suspect *noisy = find_noisy_part(judge, best);
        TRY(blame(judge, noisy ?: narrow(judge, best), at_first, !noisy));
    }
    TRY(judge_growth(judge));
    for (int i = 0; i < MOST_OTHERS && (best = find_best(judge, LEAST_SCORE)); i++)
        TRY(blame(judge, best, at_first, false));
    return NULL;
}

struct pyro_error *assign_blame(const struct evidence *evidence, struct arena *arena,
                                struct change *change)
{
    size_t nodes = evidence->tree.nodes.len;
    AUTO(judge_deinit)
    struct judge judge = {.change = change, arena, .is_left = malloc(nodes), malloc(nodes)};
    change->findings = arena_array(arena, struct finding, MOST_SIGNIFICANT + MOST_OTHERS);
    if (!judge.is_left || !judge.is_inside || !change->findings)
        return error_no_memory();
    memset(judge.is_left, true, nodes);
    TRY(suspects_init(&judge.suspects, evidence));
    suspects_count(&judge.suspects, judge.is_left);
    for (size_t side = 0; side < SIDES; side++)
        change->totals[side] =
            judge.suspects.whole.sums[side] * evidence->quantum / evidence->divisors[side];
    judge.whole_before = judge.suspects.whole.sums[BEFORE];
    judge.threshold = least_significant(&judge.suspects);
    TRY(expect(&judge));
    TRY(find_all(&judge));
    sum_up(&judge);
    return NULL;
}
