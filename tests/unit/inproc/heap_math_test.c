#include "inproc/probe/heap_math.h"

#include "support/test.h"

static void assert_close(double found, double expected)
{
    double error = (found - expected) / expected;
    assert_true(error > -1e-8 && error < 1e-8);
}

TEST(an_exponential_draw_is_minus_the_logarithm_of_its_fraction)
{
    assert_close(exponential_of(UINT64_C(1) << 63), 0.6931471805599453);
    assert_close(exponential_of(UINT64_C(3) << 62), 0.2876820724517809);
    assert_close(exponential_of(UINT64_MAX / 1000), 6.907755278982137);
    assert_close(exponential_of(0), 44.3614195558365);
    assert_true(exponential_of(UINT64_MAX) >= 0);
}

TEST(the_chance_of_a_sample_is_precise_for_tiny_and_huge_blocks)
{
    assert_close(chance_under(1e-15), 1e-15);
    assert_close(chance_under(0.001), 0.000999500166625008);
    assert_close(chance_under(1), 0.6321205588285577);
    assert_close(chance_under(10), 0.9999546000702375);
    assert_close(chance_under(1e18), 1);
}
