#include "support/test.h"

#include <string.h>

#include "base/file.h"
#include "base/vec.h"

static VEC(struct CMUnitTest) tests;

void test_register(const char *name, CMUnitTestFunction run)
{
    if (!vec_push(&tests, (struct CMUnitTest){.name = name, .test_func = run}))
        abort();
}

void test_check_ok(struct pyro_error *error, const char *file, int line)
{
    if (!error)
        return;
    print_error("unexpected error: %s\n", pyro_error_message(error));
    pyro_error_destroy(error);
    _fail(file, line);
}

void test_check_error(struct pyro_error *error, const char *text, const char *file, int line)
{
    const char *message = error ? pyro_error_message(error) : "no error";
    bool matches = error && strstr(message, text);
    if (!matches)
        print_error("expected an error with \"%s\", got: %s\n", text, message);
    pyro_error_destroy(error);
    if (!matches)
        _fail(file, line);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(path_basename(argv[0]), tests.items, tests.len, NULL, NULL) != 0;
}
