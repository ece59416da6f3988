// Fails each allocation of the functions on profiles in turn. Each must succeed or say why not, and
// leave the profile whole. Prints how many errors there were.
#include <errno.h>
#include <pyrometer.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

enum outcome {
    NONE_FAILED = 10,
    GAVE_ERROR,
    COPED
};

static atomic_long countdown; // the allocation that takes it from 1 to 0 fails

static bool fails(void)
{
    if (countdown <= 0 || --countdown)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    return fails() ? NULL : __libc_realloc(block, size);
}

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "%s\n", what);
        exit(1);
    }
}

static bool add_up(void *total, const struct pyro_sample *sample)
{
    *(int64_t *)total += sample->values[0];
    return true;
}

static int64_t total_of(const struct pyro_profile *profile)
{
    int64_t total = 0;
    require(!pyro_profile_walk(profile, add_up, &total), "cannot walk");
    return total;
}

static struct pyro_error *copy_error;

static bool copy_into(void *copy, const struct pyro_sample *sample)
{
    return !(copy_error = pyro_profile_add(copy, sample));
}

static bool rename_thread(void *name, struct pyro_sample *sample)
{
    sample->thread_name = name;
    return true;
}

static struct pyro_error *use(const struct pyro_profile *report, struct pyro_profile **copy)
{
    static const struct pyro_value_type types[] = {{"samples", "count"}, {"cpu", "nanoseconds"}};
    struct pyro_profile_info info = {.size = sizeof info};
    struct pyro_error *error;
    if ((error = pyro_profile_create(types, 2, copy)) ||
        (error = pyro_profile_walk(report, copy_into, *copy)) || (error = copy_error)) {
        pyro_profile_destroy(*copy);
        *copy = NULL;
        copy_error = NULL;
        return error;
    }
    if ((error = pyro_profile_describe(*copy, &info)) ||
        (error = pyro_profile_edit(*copy, rename_thread, "not UTF-8: \xff")) ||
        (error = pyro_profile_resolve(*copy)))
        return error;
    for (enum pyro_format format = PYRO_FORMAT_PPROF; format <= PYRO_FORMAT_HTML; format++) {
        void *data;
        size_t len;
        if ((error = pyro_profile_encode(*copy, format, NULL, &data, &len)))
            return error;
        free(data);
    }
    return pyro_profile_write(*copy, "/dev/null", NULL);
}

// Runs in a child, so that it loads the names afresh.
static enum outcome attempt(const struct pyro_profile *report, long failing)
{
    struct pyro_profile *copy = NULL;
    countdown = failing;
    struct pyro_error *error = use(report, &copy);
    bool was_reached = countdown <= 0;
    countdown = 0;
    require(!error || pyro_error_code(error) == PYRO_ERROR_NO_MEMORY, "another kind of error");
    require(!copy || total_of(copy) == total_of(report), "samples were lost");
    return !was_reached ? NONE_FAILED : error ? GAVE_ERROR : COPED;
}

int main(void)
{
    struct pyro_profiler *profiler;
    struct pyro_profile *report;
    require(!pyro_profiler_start(PYRO_PROFILER_OPTS(.hz = 1000), &profiler), "cannot start");
    while (clock() < CLOCKS_PER_SEC / 30)
        continue;
    require(!pyro_profiler_report(profiler, PYRO_CPU, PYRO_REPORT_UNRESOLVED, &report),
            "no report");
    pyro_profiler_destroy(profiler);
    require(total_of(report) > 0, "no samples");

    long errors = 0;
    for (long failing = 1;; failing++) {
        int status;
        if (!fork())
            _exit(attempt(report, failing));
        require(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) >= NONE_FAILED,
                "one failed");
        if (WEXITSTATUS(status) == NONE_FAILED)
            return printf("%ld\n", errors) < 0;
        errors += WEXITSTATUS(status) == GAVE_ERROR;
    }
}
