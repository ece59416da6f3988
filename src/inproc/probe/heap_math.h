// The two functions that heap sampling needs of libm, which the probe cannot link.
#pragma once

#include "base/macros.h"

/** Turns 64 random bits into a draw from the exponential distribution with mean 1. */
static inline double exponential_of(uint64_t random)
{
    // -ln(u), with u = m / 2^halvings and m in [1, 2).
    random |= 1;
    int zeros = __builtin_clzll(random), halvings = zeros + 1;
    double m = (double)(random << zeros >> 11) * 0x1p-52;

    // ln(m) = 2 (z + z^3/3 + z^5/5 + ...), and z is under 1/3.
    double z = (m - 1) / (m + 1), series = 0;
    for (int n = 19; n > 0; n -= 2)
        series = series * z * z + 1.0 / n;
    return halvings * 0.6931471805599453 - 2 * z * series;
}

/** Returns 1 - exp(-x), the chance that such a draw is under x. Tiny values keep their precision.
 */
static inline double chance_under(double x)
{
    if (x > 40)
        return 1;
    int doublings = 0;
    for (; x > 0x1p-8; doublings++)
        x /= 2;
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
    while (doublings--)
        chance *= 2 - chance;
    return chance;
}
