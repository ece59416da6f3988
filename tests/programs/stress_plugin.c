// A library for the stress programs to load. INNER names its busy function, and with FORKS its
// constructor forks.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) static long INNER(long rounds)
{
    long done = 0;
    for (; done < rounds; done++)
        __asm__ volatile("" : "+r"(done) : "r"(__func__)); // the name is part of the build id
    return done;
}

long work(long rounds)
{
    void *volatile block = malloc(64);
    long done = INNER(rounds);
    free(block);
    return done;
}

#ifdef FORKS
__attribute__((constructor)) static void fork_while_loading(void)
{
    usleep(2000); // others now queue for the loader
    int status;
    pid_t child = fork();
    if (!child)
        _exit(0);
    if (waitpid(child, &status, 0) != child || status)
        abort();
}
#endif
