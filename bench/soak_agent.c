// soak_agent URL serves made-up requests under the agent, each on a new thread and with a new tag,
// until its input ends. It then prints the CPU time of those threads and its own, in nanoseconds.
#include <poll.h>
#include <pthread.h>
#include <pyrometer.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    KEPT_BLOCKS = 64
};

static long long served_ns;

static long long thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void *serve(void *number)
{
    static void *kept[KEPT_BLOCKS];
    long request = *(long *)number;
    char customer[32];
    snprintf(customer, sizeof customer, "%ld", request / 50);
    pyro_tag_push("customer", customer);
    free(kept[request % KEPT_BLOCKS]);
    kept[request % KEPT_BLOCKS] = calloc(1, 50000);
    while (thread_ns() < 15000000)
        for (volatile int i = 0; i < 10000; i++) {
        }
    pyro_tag_pop();
    served_ns += thread_ns();
    return NULL;
}

int main(int argc, char **argv)
{
    struct pyro_agent *agent;
    if (argc != 2 ||
        pyro_agent_create(
            PYRO_AGENT_OPTS(.application_name = "library", .server_address = argv[1],
                            .profiler =
                                PYRO_PROFILER_OPTS(.kinds = PYRO_CPU | PYRO_HEAP | PYRO_LOCK)),
            &agent) ||
        pyro_agent_start(agent))
        return 1;
    for (long request = 0; !poll(&(struct pollfd){.events = POLLIN}, 1, 300); request++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, serve, &request) || pthread_join(thread, NULL))
            return 1;
    }
    printf("%lld\n", served_ns + thread_ns());
    return pyro_agent_stop(agent) != NULL;
}
