// agent URL SECONDS keeps a CPU busy, 32 frames deep, under an agent that its variables configure.
// It prints its resident kB before the agent and at their peak, and the seconds that stopping took.
// Built with WITHOUT_AGENT, it is the same program with no library.
#include <pyrometer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long status_kb(const char *name)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    while (fgets(line, sizeof line, status) && strncmp(line, name, strlen(name)) != 0) {
    }
    fclose(status);
    return strtol(line + strlen(name), NULL, 10);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) static void work(int depth)
{
    if (depth)
        work(depth - 1);
    for (volatile int i = 0; !depth && i < 100000; i++) {
    }
    void *volatile block = malloc(256);
    free(block);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long before_kb = status_kb("VmRSS:");
#ifndef WITHOUT_AGENT
    struct pyro_agent *agent;
    if (pyro_agent_create(PYRO_AGENT_OPTS(.server_address = argv[1]), &agent) ||
        pyro_agent_start(agent))
        return 1;
#endif
    for (double end = now() + strtod(argv[2], NULL); now() < end;)
        work(32);
    double stopping = now();
#ifndef WITHOUT_AGENT
    if (pyro_agent_stop(agent))
        return 1;
#endif
    double seconds = now() - stopping;
    printf("%ld %ld %f\n", before_kb, status_kb("VmHWM:"), seconds);
    return 0;
}
