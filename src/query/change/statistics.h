// How surprising a suspect's cost is. Everything here is in samples, and ratios are after to
// before.
#pragma once

#include "query/change/suspects.h"

/** Unchanged code differs by about this part between two runs, which neither run can show. */
#define RUN_TO_RUN 0.03

/** What unchanged code does. */
struct expectation {
    double scale;    // if its cost follows the load
    double steady;   // if it does not, like a timer's; any mix of the two is possible
    double variance; // of the logarithm of `scale`
};

/** Returns the likelihood ratio statistic, G, against a ratio. The more exact a suspect is about
 * the stacks that changed, the larger that is. */
double deviance(const double sums[SIDES], double ratio);

/** Returns how many standard deviations a suspect is from the nearest cost that is expected. */
double surprise(const struct suspect *suspect, const struct expectation *expectation,
                const size_t slices[SIDES]);

/** Returns the surprise that chance seldom gives any of the suspects. */
double least_significant(const struct suspects *suspects);

/** Sets the scale and its variance, by what most functions do. A tie goes towards `steady`. */
struct pyro_error *estimate_scale(const struct suspects *suspects, struct expectation *out);
