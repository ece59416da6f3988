// endpoint_host ADDRESS KINDS serves /debug/pprof/, and prints the port. It then takes commands on
// its standard input, and answers each with a line.
#include <pthread.h>
#include <pyrometer.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

static struct pyro_endpoint *endpoint;
static atomic_bool must_stop;
static void *volatile kept[64];

NAMED static void *burn(void *unused)
{
    while (!must_stop)
        for (volatile int i = 0; i < 100000; i++) {
        }
    return unused;
}

NAMED static void keep_memory(void)
{
    for (size_t i = 0; i < 8; i++)
        kept[i] = malloc(8 << 20);
}

NAMED static void churn_memory(void)
{
    for (size_t i = 0; i < 16; i++) {
        void *volatile block = malloc(8 << 20);
        free(block);
    }
}

NAMED static void wait_for_lock(void)
{
    pyro_record_lock_wait(30000000);
    __asm__ volatile("");
}

NAMED static void hold_lock(void)
{
    pyro_record_lock_hold(20000000);
    __asm__ volatile("");
}

static void describe_child(void)
{
    if (!fork()) {
        int sockets = 0;
        struct stat status;
        for (int fd = 3; fd < 1024; fd++)
            sockets += !fstat(fd, &status) && S_ISSOCK(status.st_mode);
        printf("%d sockets, port %u, ", sockets, pyro_endpoint_port(endpoint));
        pyro_endpoint_destroy(endpoint);
        _exit(0);
    }
    int status;
    wait(&status);
    printf("status %d, ", status);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    signal(SIGPIPE, SIG_DFL);
    struct pyro_error *error = pyro_endpoint_start(
        argv[1], PYRO_PROFILER_OPTS(.kinds = (uint32_t)atoi(argv[2])), &endpoint);
    if (error) {
        puts(pyro_error_message(error));
        pyro_error_destroy(error);
        return 1;
    }
    printf("%u\n", pyro_endpoint_port(endpoint));
    pthread_t burner = 0;
    for (char word[32]; scanf("%31s", word) == 1; puts("done")) {
        if (!strcmp(word, "burn"))
            pthread_create(&burner, NULL, burn, NULL);
        else if (!strcmp(word, "keep"))
            keep_memory();
        else if (!strcmp(word, "churn"))
            churn_memory();
        else if (!strcmp(word, "contend"))
            wait_for_lock(), hold_lock();
        else if (!strcmp(word, "fork"))
            describe_child();
        else if (!strcmp(word, "destroy"))
            pyro_endpoint_destroy(endpoint), endpoint = NULL;
    }
    must_stop = true;
    if (burner)
        pthread_join(burner, NULL);
    pyro_endpoint_destroy(endpoint);
    return 0;
}
