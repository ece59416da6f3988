// interpreter_profiler SCENARIO FOLDER ARGUMENT uses the library on an interpreter, and writes
// profiles to the folder. The argument is a pid, or the path of a libpython to run in this process.
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum {
    ENOUGH_SAMPLES = 100
};

static const char *argument;
static int (*run_python)(const char *source);

#define INTERPRETER_OPTS(more, ...)                                                                \
    PYRO_PROFILER_OPTS(.flags = PYRO_PROFILER_INTERPRETER | (more), .hz = 1000, __VA_ARGS__)

static struct pyro_profiler *start(const struct pyro_profiler_opts *opts)
{
    struct pyro_profiler *profiler;
    check_ok(pyro_profiler_start(opts, &profiler));
    return profiler;
}

static void save(struct pyro_profiler *profiler, enum pyro_kind kind, uint32_t flags,
                 const char *path)
{
    struct pyro_profile *profile;
    check_ok(pyro_profiler_report(profiler, kind, flags, &profile));
    check_ok(pyro_profile_write(profile, path, NULL));
    pyro_profile_destroy(profile);
}

static bool add_count(void *count, const struct pyro_sample *sample)
{
    *(int64_t *)count += sample->values[0];
    return true;
}

static void wait_for_samples(struct pyro_profiler *profiler)
{
    for (int64_t count = 0; count < ENOUGH_SAMPLES; usleep(20 * 1000)) {
        struct pyro_profile *profile;
        check_ok(pyro_profiler_report(profiler, PYRO_CPU, 0, &profile));
        count = 0;
        check_ok(pyro_profile_walk(profile, add_count, &count));
        pyro_profile_destroy(profile);
    }
}

static void other_process(void)
{
    struct pyro_profiler *shallow =
        start(INTERPRETER_OPTS(PYRO_PROFILER_NO_THREADS, .pid = atoi(argument), .max_depth = 10));
    struct pyro_profiler *profiler =
        start(INTERPRETER_OPTS(0, .pid = atoi(argument), .kinds = PYRO_CPU | PYRO_WALL));
    wait_for_samples(profiler);
    save(profiler, PYRO_CPU, 0, "early.pb.gz");
    pyro_profiler_stop(profiler);
    save(profiler, PYRO_WALL, 0, "wall.pb.gz");
    save(profiler, PYRO_CPU, PYRO_REPORT_RESET, "cpu.pb.gz");
    save(profiler, PYRO_CPU, 0, "after_reset.pb.gz");
    pyro_profiler_destroy(profiler);
    wait_for_samples(shallow);
    check_ok(pyro_profiler_finish(shallow, "shallow.pb.gz"));
}

static void family(void)
{
    struct pyro_profiler *profiler =
        start(INTERPRETER_OPTS(PYRO_PROFILER_SUBPROCESSES, .kinds = PYRO_CPU));
    CHECK(!system(argument)); // NOLINT(cert-env33-c)
    check_ok(pyro_profiler_finish(profiler, "cpu.pb.gz"));
}

static void keep_profile(void *count, const char *name, const struct pyro_tag *tags,
                         struct pyro_profile *profile)
{
    (void)tags;
    char path[64];
    snprintf(path, sizeof path, "%s%d.pb.gz", name, *(_Atomic int *)count);
    check_ok(pyro_profile_write(profile, path, NULL));
    ++*(_Atomic int *)count;
}

static void agent(void)
{
    _Atomic int count = 0;
    struct pyro_agent *running;
    check_ok(
        pyro_agent_create(PYRO_AGENT_OPTS(.on_profile = keep_profile, .context = &count,
                                          .upload_interval_ns = 100 * 1000 * 1000,
                                          .profiler = INTERPRETER_OPTS(0, .pid = atoi(argument))),
                          &running));
    check_ok(pyro_agent_start(running));
    while (count < 3)
        usleep(20 * 1000);
    pyro_agent_destroy(running);
}

static void print_refusal(const char *name, const struct pyro_profiler_opts *opts)
{
    struct pyro_profiler *profiler = NULL;
    struct pyro_error *error = pyro_profiler_start(opts, &profiler);
    CHECK(error && !profiler);
    printf("%s %d %s\n", name, pyro_error_code(error), pyro_error_message(error));
    pyro_error_destroy(error);
}

static void refusals(void)
{
    print_refusal("no_interpreter", INTERPRETER_OPTS(0, .pid = 0));
    print_refusal("no_process", INTERPRETER_OPTS(0, .pid = INT32_MAX));
    print_refusal("no_pid", INTERPRETER_OPTS(0, .pid = -1));
    print_refusal("heap", INTERPRETER_OPTS(0, .kinds = PYRO_HEAP));
    print_refusal("native", PYRO_PROFILER_OPTS(.pid = getppid()));
}

static void denied(void)
{
    print_refusal("denied", INTERPRETER_OPTS(0, .pid = atoi(argument)));
}

// A program that was built before the options had a pid.
static void older_options(void)
{
    struct pyro_profiler_opts opts = {offsetof(struct pyro_profiler_opts, pid), .pid = -1};
    check_ok(pyro_profiler_finish(start(&opts), "cpu.pb.gz"));
}

static void load_python(void)
{
    void *library = dlopen(argument, RTLD_NOW | RTLD_GLOBAL);
    CHECK(library);
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    run_python = (int (*)(const char *))dlsym(library, "PyRun_SimpleString");
    CHECK(!run_python("import hashlib, os, time\n"
                      "def work(step):\n"
                      "    end = time.thread_time() + 0.15\n"
                      "    while time.thread_time() < end: step()\n"
                      "def count(): sum(range(2000))\n"
                      "def digest(data=bytes(1 << 20)): hashlib.sha256(data)\n"
                      "def first(): work(count)\n"
                      "def second(): work(count)\n"
                      "def unlocked(): work(digest)\n"));
}

// Python keeps much of its memory to the end, which a leak checker would report.
static void leave_python(void)
{
    fflush(stdout);
    _exit(0);
}

static void own_process(void)
{
    load_python();
    struct pyro_profiler *all = start(INTERPRETER_OPTS(0, .kinds = PYRO_CPU | PYRO_WALL));
    struct pyro_profiler *gil = start(INTERPRETER_OPTS(PYRO_PROFILER_GIL_ONLY, .pid = 0));
    {
        PYRO_TAG_SCOPE("job", "first");
        CHECK(!run_python("first()"));
    }
    CHECK(!run_python("second(); unlocked()"));
    check_ok(pyro_profiler_finish(all, "all.pb.gz"));
    check_ok(pyro_profiler_finish(gil, "gil.pb.gz"));
    leave_python();
}

static void forks(void)
{
    load_python();
    struct pyro_profiler *own = start(INTERPRETER_OPTS(0, .pid = 0));
    struct pyro_profiler *by_pid = start(INTERPRETER_OPTS(0, .pid = getpid()));
    pid_t parent = getpid();
    CHECK(!run_python("first()\nif os.fork(): os.wait()\nelse: second()"));
    bool is_parent = getpid() == parent;
    check_ok(pyro_profiler_finish(own, is_parent ? "parent.pb.gz" : "child.pb.gz"));
    check_ok(pyro_profiler_finish(by_pid, is_parent ? "by_pid.pb.gz" : "by_pid_in_child.pb.gz"));
    leave_python();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"other_process", other_process}, {"family", family}, {"agent", agent},
        {"refusals", refusals},           {"denied", denied}, {"older_options", older_options},
        {"own_process", own_process},     {"forks", forks},   {NULL}};
    CHECK(argc == 4 && !chdir(argv[2]));
    argument = argv[3];
    return run_scenario(scenarios, PYRO_CPU, argv);
}
