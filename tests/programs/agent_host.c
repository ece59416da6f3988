// Runs the steps that its arguments name, such as `create start burn=100 stop`, around one agent.
// A step that fails prints "STEP: CODE: MESSAGE", and the next one follows.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <pyrometer.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), _exit(9)))

enum {
    FILE_COUNT = 64
};

static struct pyro_profiler_opts profiler = {sizeof profiler};
static struct pyro_agent_opts opts = {sizeof opts, .profiler = &profiler};
static const char *headers[4];
static struct pyro_tag tags[2];
static struct pyro_agent *agent;
static atomic_long pending, collections, stepped_seconds;
static bool is_child;

// What a thread holds looks leaked in a forked child, which lacks that thread.
int __lsan_is_turned_off(void)
{
    return is_child;
}

// Both HTTP clients come here, so no test asks a real name server.
int getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                struct addrinfo **out)
{
    while (host && !strcmp(host, "hung.test"))
        pause();
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    return host && strstr(host, ".test") ? EAI_NONAME : real(host, port, hints, out);
}

// The wall clock of this process alone, which `step` moves.
int clock_gettime(clockid_t clock, struct timespec *out)
{
    int status = (int)syscall(SYS_clock_gettime, clock, out);
    out->tv_sec += clock == CLOCK_REALTIME ? stepped_seconds : 0;
    return status;
}

static void report(const char *step, struct pyro_error *error)
{
    if (error)
        printf("%s: %d: %s\n", step, pyro_error_code(error), pyro_error_message(error));
    pyro_error_destroy(error);
}

static inline __attribute__((always_inline)) void spin(long ms)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 100000; i++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < ms);
}

NAMED static void burn_in_parent(long ms)
{
    spin(ms);
}

NAMED static void burn_in_child(long ms)
{
    spin(ms + 1);
}

NAMED static void allocate(long megabytes)
{
    for (long i = 0; i < megabytes * 16; i++) {
        void *volatile block = malloc(64 << 10);
        free(block);
    }
}

// A backend whose profiles hold exactly what `count` steps have added.

static struct pyro_error *start_counter(void *context)
{
    puts("started");
    return context ? pyro_error_create(PYRO_ERROR_NOT_FOUND, context) : NULL;
}

static struct pyro_error *collect_counter(void *context, struct pyro_profile **out)
{
    int64_t count = atomic_exchange(&pending, 0);
    collections++;
    if (count <= 0)
        return count ? pyro_error_create(PYRO_ERROR_OTHER, "cannot count") : NULL;
    struct pyro_frame frame = {.name = is_child ? "child" : "parent"};
    struct pyro_sample sample = {sizeof sample, &frame, 1, &count};
    return pyro_profile_create(&(struct pyro_value_type){"things", "count"}, 1, out)
               ?: pyro_profile_add(*out, &sample);
}

static void stop_counter(void *context)
{
    puts("stopped");
}

static void forget_count(void *context)
{
    pending = 0;
    is_child = true;
}

static void destroy_counter(void *context)
{
    puts("destroyed");
}

static struct pyro_error *add_counter(const char *name, char *failure)
{
    return pyro_agent_add_backend(
        agent, PYRO_BACKEND(.name = name, .context = failure, .start = start_counter,
                            .collect = collect_counter, .stop = stop_counter,
                            .after_fork = forget_count, .destroy = destroy_counter));
}

static void on_log(void *context, enum pyro_log_level level, const char *message)
{
    fprintf(stderr, "%s: %s\n", (const char *[]){"debug", "info", "warning", "error"}[level],
            message);
}

static void on_profile(void *context, const char *name, const struct pyro_tag *tag,
                       struct pyro_profile *profile)
{
    struct pyro_profile_info info = {sizeof info};
    report("describe", pyro_profile_describe(profile, &info));
    printf("profile %s %s", name, info.types[0].type);
    for (; tag->name; tag++)
        printf(" %s=%s", tag->name, tag->value);
    puts("");
    if (!strcmp(context, "stop"))
        report("stop", pyro_agent_stop(agent));
    if (!strcmp(context, "exit"))
        exit(0);
}

static void wait_for_periods(long count)
{
    for (long goal = collections + count; collections < goal;)
        usleep(1000);
}

static void wait_for_children(void)
{
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
}

// Each child uploads a count of 1 as it exits, whatever the parent's agent was doing at the fork.
static void fork_many(long count)
{
    while (count--) {
        pending++;
        if (!fork()) {
            pending++;
            exit(0);
        }
        usleep(3000);
    }
    wait_for_children();
}

static void open_files(void)
{
    closefrom(3);
    for (int fd = 3; fd < FILE_COUNT; fd++)
        CHECK(open(".", O_TMPFILE | O_RDWR, 0600) == fd);
}

static void check_files(void)
{
    struct stat status;
    for (int fd = 3; fd < FILE_COUNT; fd++)
        CHECK(!fstat(fd, &status) && S_ISREG(status.st_mode) && !status.st_size);
    puts("files are untouched");
}

static void print_sockets(void)
{
    int count = 0;
    struct stat status;
    for (int fd = 3; fd < 1024; fd++)
        count += !fstat(fd, &status) && S_ISSOCK(status.st_mode);
    printf("%d sockets\n", count);
}

static void print_libcurl(void)
{
    puts(dlopen("libcurl.so.4", RTLD_LAZY | RTLD_NOLOAD) ? "libcurl is loaded" : "no libcurl");
}

#define STEP(name) else if (!strcmp(step, name))

static bool set_option(const char *step, char *text)
{
    if (!text)
        return false;
    STEP("name") opts.application_name = text;
    STEP("server") opts.server_address = text;
    STEP("token") opts.auth_token = text;
    STEP("user") opts.basic_auth_user = text;
    STEP("password") opts.basic_auth_password = text;
    STEP("tenant") opts.tenant_id = text;
    STEP("header") headers[0] = text, opts.headers = headers;
    STEP("tags") tags[0] = (struct pyro_tag){text, "code"}, opts.tags = tags;
    STEP("ca") opts.ca_file = text;
    STEP("folder") opts.folder = text;
    STEP("callback") opts.on_profile = on_profile, opts.context = text;
    STEP("interval") opts.upload_interval_ns = atol(text) * 1000000;
    STEP("timeout") opts.stop_timeout_ns = atol(text) * 1000000;
    STEP("level") opts.log_level = atol(text);
    STEP("kinds") profiler.kinds = (uint32_t)atol(text);
    STEP("hz") profiler.hz = (uint32_t)atol(text);
    else return false;
    return true;
}

static struct pyro_error *take_step(const char *step, char *text)
{
    long number = text ? atol(text) : 0;
    if (set_option(step, text))
        return NULL;
    STEP("create") return pyro_agent_create(&opts, &agent);
    STEP("backend") return add_counter(text ?: "counter", NULL);
    STEP("bad-backend") return add_counter("bad", text);
    STEP("start") return pyro_agent_start(agent);
    STEP("stop") return pyro_agent_stop(agent);
    STEP("destroy") pyro_agent_destroy(agent), agent = NULL;
    STEP("tag")
    {
        const char *name = strsep(&text, "=");
        return pyro_agent_set_tag(agent, name, text);
    }
    STEP("count") pending += number;
    STEP("periods") wait_for_periods(number);
    STEP("collections") printf("%ld collections\n", collections);
    STEP("step") stepped_seconds += number;
    STEP("burn")(is_child ? burn_in_child : burn_in_parent)(number);
    STEP("allocate") allocate(number);
    STEP("pause") CHECK(puts("paused") >= 0 && getchar() == '\n');
    STEP("chdir") CHECK(!chdir(text));
    STEP("fork-many") fork_many(number);
    STEP("wait") wait_for_children();
    STEP("open-files") open_files();
    STEP("check-files") check_files();
    STEP("sockets") print_sockets();
    STEP("libcurl") print_libcurl();
    else CHECK(!"known step");
    return NULL;
}

// The steps between "{" and "}" are a forked child's.
int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    signal(SIGPIPE, SIG_DFL);
    opts.on_log = on_log;
    while (*++argv && strcmp(*argv, "}") != 0) {
        if (strcmp(*argv, "{") != 0) {
            char *text = *argv, *step = strsep(&text, "=");
            report(step, take_step(step, text));
        } else if (fork()) {
            while (strcmp(*argv, "}") != 0)
                argv++;
        } else {
            is_child = true;
        }
    }
    return 0;
}
