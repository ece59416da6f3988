// Takes and writes reports: reports FOLDER (formats | unloaded PLUGIN | daemon | scopes).
#include <dlfcn.h>
#include <fcntl.h>
#include <pyrometer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void check(struct pyro_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", pyro_error_message(error));
        exit(1);
    }
}

static void require(bool condition, const char *what)
{
    check(condition ? NULL : pyro_error_create(PYRO_ERROR_OTHER, what));
}

static volatile unsigned sink;

static inline __attribute__((always_inline)) void inlined_loop(void)
{
    for (int i = 0; i < 1000000; i++)
        sink++;
}

__attribute__((noinline)) void burn(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        inlined_loop();
}

static struct pyro_profiler *start(void)
{
    struct pyro_profiler *profiler;
    check(pyro_profiler_start(PYRO_PROFILER_OPTS(.hz = 1000), &profiler));
    return profiler;
}

static struct pyro_profile *last_report(struct pyro_profiler *profiler, uint32_t flags)
{
    struct pyro_profile *profile;
    check(pyro_profiler_report(profiler, PYRO_CPU, flags, &profile));
    pyro_profiler_destroy(profiler);
    return profile;
}

static void write_every_format(void)
{
    struct pyro_profiler *profiler = start();
    burn();
    struct pyro_profile *profile = last_report(profiler, 0);
    const char *const names[] = {"a.pb.gz", "a.folded", "a.speedscope.json", "a.svg", "a.html"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        check(pyro_profile_write(profile, names[i], PYRO_WRITE_OPTS(.title = "a")));
    pyro_profile_destroy(profile);
}

static bool rename_thread(void *name, struct pyro_sample *sample)
{
    sample->thread_name = name;
    return true;
}

static void resolve_after_unloading(const char *path)
{
    struct pyro_profiler *profiler = start();
    void *plugin = dlopen(path, RTLD_NOW);
    require(plugin, "cannot load the plugin");
    ((void (*)(void))dlsym(plugin, "burn"))();
    struct pyro_profile *profile = last_report(profiler, PYRO_REPORT_UNRESOLVED);
    require(!dlclose(plugin) && !unlink(path), "cannot remove the plugin");
    check(pyro_profile_edit(profile, rename_thread, "renamed"));
    check(pyro_profile_write(profile, "before.pb.gz", NULL));
    check(pyro_profile_resolve(profile));
    check(pyro_profile_write(profile, "after.pb.gz", NULL));
    check(pyro_profile_resolve(profile));
    check(pyro_profile_write(profile, "again.pb.gz", NULL));
    pyro_profile_destroy(profile);
}

static void resolve_after_closing_everything(void)
{
    struct pyro_profiler *profiler = start();
    burn();
    struct pyro_profile *profile = last_report(profiler, PYRO_REPORT_UNRESOLVED);
    for (int fd = 3; fd < 2048; fd++)
        close(fd);
    for (int fd = 3; fd < 64; fd++)
        require(open("/dev/zero", O_RDONLY) == fd, "cannot open /dev/zero");
    check(pyro_profile_resolve(profile));
    check(pyro_profile_write(profile, "a.pb.gz", NULL));
    pyro_profile_destroy(profile);
    for (int fd = 3; fd < 64; fd++)
        require(!close(fd), "the library closed a descriptor of ours");
}

static void leave_scopes_early(void)
{
    char path[] = "a.pb.gz";
    PYRO_PROFILE_SCOPE(path, NULL, .hz = 1000);
    path[0] = 'b';
    PYRO_TAG_SCOPE("level", "outer");
    for (;;) {
        PYRO_TAG_SCOPE("level", "inner");
        burn();
        break;
    }
    burn();
}

static void print_scope_error(const char *path, uint32_t hz)
{
    struct pyro_error *error;
    {
        PYRO_PROFILE_SCOPE(path, &error, .hz = hz);
    }
    puts(error ? pyro_error_message(error) : "none");
    pyro_error_destroy(error);
}

int main(int argc, char **argv)
{
    require(argc > 2 && !chdir(argv[1]), "give a folder and a task");
    if (!strcmp(argv[2], "formats")) {
        write_every_format();
    } else if (!strcmp(argv[2], "unloaded")) {
        resolve_after_unloading(argv[3]);
    } else if (!strcmp(argv[2], "daemon")) {
        resolve_after_closing_everything();
    } else {
        leave_scopes_early();
        print_scope_error("empty.svg", 100);
        print_scope_error("too_fast.svg", 1000000);
        print_scope_error("missing/a.svg", 100);
    }
    return 0;
}
