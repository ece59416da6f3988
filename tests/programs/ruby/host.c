// Runs Ruby on a thread other than the first, with the arguments of the `ruby` command.
#include <pthread.h>
#include <ruby.h>

static int count;
static char **words;

__attribute__((noinline)) static void *host_runs_script(void *status)
{
    RUBY_INIT_STACK;
    ruby_init();
    *(int *)status = ruby_run_node(ruby_options(count, words));
    return NULL;
}

int main(int argc, char **argv)
{
    int status = 1;
    pthread_t thread;
    count = argc;
    words = argv;
    if (!pthread_create(&thread, NULL, host_runs_script, &status))
        pthread_join(thread, NULL);
    return status;
}
