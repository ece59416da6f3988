#include "query/change/statistics.h"

#include <math.h>

#define FALSE_ALARMS 0.02  // in a comparison of equal sides
#define FEWEST_SAMPLES 8.0 // that can be surprising
#define INLIER_DEVIANCE 6.0

double deviance(const double sums[SIDES], double ratio)
{
    double before = (sums[BEFORE] + sums[AFTER]) / (1 + ratio);
    double expected[SIDES] = {before, ratio * before}, sum = 0;
    for (size_t side = 0; side < SIDES; side++)
        sum += sums[side] > 0 ? sums[side] * log(sums[side] / expected[side]) : 0;
    return fmax(2 * sum, 0);
}

static double ratio_of(const double sums[SIDES])
{
    return sums[BEFORE] > 0 ? sums[AFTER] / sums[BEFORE] : INFINITY;
}

// How many times more a side varies than sampling alone makes it. One slice borrows the other's.
static double dispersion(const struct suspect *suspect, const size_t slices[SIDES], size_t side)
{
    size_t known = slices[side] > 1 ? side : SIDES - 1 - side;
    return suspect->sums[known] > 0 ? fmax(suspect->variances[known] / suspect->sums[known], 1) : 1;
}

double surprise(const struct suspect *suspect, const struct expectation *expectation,
                const size_t slices[SIDES])
{
    const double *sums = suspect->sums;
    if (sums[BEFORE] + sums[AFTER] <= 0)
        return 0;
    double ratio = fmin(fmax(ratio_of(sums), fmin(expectation->scale, expectation->steady)),
                        fmax(expectation->scale, expectation->steady));
    double sampling = 0, variance = 0, doubt = 0;
    for (size_t side = 0; side < SIDES; side++) {
        double own = sums[side] * (side == BEFORE ? ratio * ratio : 1);
        double beyond = own * (dispersion(suspect, slices, side) - 1);
        sampling += own;
        variance += own + beyond;
        doubt +=
            beyond * beyond / (double)MAX((slices[side] > 1 ? slices[side] : slices[!side]) - 1, 1);
    }
    variance += pow(ratio * sums[BEFORE], 2) * (RUN_TO_RUN * RUN_TO_RUN + expectation->variance);
    double t_squared = deviance(sums, ratio) * sampling / variance;
    if (doubt <= 0)
        return sqrt(t_squared);
    // A variance from few slices is itself uncertain. These are Satterthwaite's degrees of freedom,
    // and Wallace's way from Student's t to the normal distribution.
    double freedom = variance * variance / doubt;
    return sqrt(freedom * log1p(t_squared / freedom)) * (8 * freedom + 1) / (8 * freedom + 3);
}

double least_significant(const struct suspects *suspects)
{
    double tests = 1, score = 2;
    vec_each (suspect, &suspects->all)
        tests += suspect->scope == FINDING_TOTAL &&
                 suspect->sums[BEFORE] + suspect->sums[AFTER] >= FEWEST_SAMPLES;
    while (2 * tests * erfc(score / M_SQRT2) > FALSE_ALARMS) // a total, and a self or a call
        score += 0.01;
    return score;
}

struct vote {
    double ratio, weight;
};

static int compare_votes(const void *left, const void *right)
{
    return COMPARE(((const struct vote *)left)->ratio, ((const struct vote *)right)->ratio);
}

// No function may outvote all others, as it may be the one that changed.
static double median_of(struct vote *votes, size_t count, double towards)
{
    qsort(votes, count, sizeof *votes, compare_votes);
    double largest = 0, second = 0, all = 0, below = 0;
    for (size_t i = 0; i < count; i++) {
        second = fmax(second, fmin(largest, votes[i].weight));
        largest = fmax(largest, votes[i].weight);
    }
    for (size_t i = 0; i < count; i++)
        all += votes[i].weight = count > 1 ? fmin(votes[i].weight, second) : 1;
    size_t at = 0;
    while (at + 1 < count && (below += votes[at].weight) < all / 2)
        at++;
    bool is_tie = at + 1 < count && below <= all / 2;
    return is_tie && fabs(log(votes[at + 1].ratio / towards)) < fabs(log(votes[at].ratio / towards))
               ? votes[at + 1].ratio
               : votes[at].ratio;
}

static void refine_scale(const struct suspects *suspects, struct expectation *out)
{
    double sums[SIDES] = {0};
    vec_each (suspect, &suspects->all) {
        double both = suspect->sums[BEFORE] + suspect->sums[AFTER];
        double allowed = INLIER_DEVIANCE * (1 + RUN_TO_RUN * RUN_TO_RUN * both / 4);
        if (suspect->scope == FINDING_SELF && deviance(suspect->sums, out->scale) < allowed) {
            sums[BEFORE] += suspect->sums[BEFORE];
            sums[AFTER] += suspect->sums[AFTER];
        }
    }
    if (sums[BEFORE] > 0 && sums[AFTER] > 0)
        out->scale = ratio_of(sums);
    out->variance = 1 / fmax(sums[BEFORE], 1) + 1 / fmax(sums[AFTER], 1);
}

struct pyro_error *estimate_scale(const struct suspects *suspects, struct expectation *out)
{
    AUTO(vec_deinit) VEC(struct vote) votes = {0};
    vec_each (suspect, &suspects->all) {
        double both = suspect->sums[BEFORE] + suspect->sums[AFTER];
        if (suspect->scope == FINDING_SELF && !suspect_is_novel(suspect) &&
            both >= 2 * FEWEST_SAMPLES &&
            !vec_push(&votes, (struct vote){ratio_of(suspect->sums), sqrt(both)}))
            return error_no_memory();
    }
    out->scale = votes.len ? median_of(votes.items, votes.len, out->steady) : out->steady;
    for (int round = 0; round < 3; round++)
        refine_scale(suspects, out);
    return NULL;
}
