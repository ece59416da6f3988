// cmocka, with tests that register themselves. `unit_NAME 'PATTERN*'` runs those that match.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(#name, name);                                                                \
    }                                                                                              \
    static void name(__attribute__((unused)) void **state)

/** Fails the test, showing the message, if `call` returns an error. */
#define assert_ok(call) test_check_ok((call), __FILE__, __LINE__)

/** Fails the test unless `call` returns an error whose message contains `text`. */
#define assert_error(call, text) test_check_error((call), (text), __FILE__, __LINE__)

void test_register(const char *name, CMUnitTestFunction run);
void test_check_ok(struct pyro_error *error, const char *file, int line);
void test_check_error(struct pyro_error *error, const char *text, const char *file, int line);
