// A service that uploads its CPU and heap profiles, tagged by route and by span.
//
//     cc -O2 -g agent.c $(pkg-config --cflags --libs pyrometer) -o agent
//     ./agent http://localhost:4040 60
#include <pyrometer.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void check(struct pyro_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", pyro_error_message(error));
    pyro_error_destroy(error);
    exit(1);
}

static void work(clock_t milliseconds)
{
    for (clock_t end = clock() + milliseconds * CLOCKS_PER_SEC / 1000; clock() < end;)
        for (volatile int i = 0; i < 100000; i++) {
        }
}

__attribute__((noinline)) static void search(void)
{
    work(150);
    puts("found");
}

__attribute__((noinline)) static void checkout(void)
{
    work(50);
    puts("sold");
}

// Until the pops, this thread's samples carry the route and the span.
static void serve(const char *route, void (*handler)(void), uint64_t span)
{
    uint8_t span_id[8]; // a real service takes this from its tracer
    for (int i = 0; i < 8; i++)
        span_id[7 - i] = (uint8_t)(span >> 8 * i);
    pyro_tag_push("route", route);
    pyro_span_push(span_id, NULL);
    handler();
    pyro_tag_pop();
    pyro_tag_pop();
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: agent SERVER_URL SECONDS\n", stderr);
        return 2;
    }
    const struct pyro_tag tags[] = {{"region", "eu"}, {NULL, NULL}};
    struct pyro_agent *agent;
    check(pyro_agent_create(
        PYRO_AGENT_OPTS(.application_name = "shop", .tags = tags, .server_address = argv[1],
                        .on_log = pyro_log_to_stderr, .log_level = PYRO_LOG_WARN,
                        .profiler = PYRO_PROFILER_OPTS(.kinds = PYRO_CPU | PYRO_HEAP)),
        &agent));
    check(pyro_agent_start(agent));

    uint64_t span = 0;
    for (long rounds = 5 * strtol(argv[2], NULL, 10); rounds > 0; rounds--) {
        serve("/search", search, ++span);
        serve("/checkout", checkout, ++span);
    }

    // exit() would send the last profiles too, but could not tell us whether they arrived.
    check(pyro_agent_stop(agent));
    pyro_agent_destroy(agent);
    return 0;
}
