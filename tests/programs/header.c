// Uses each of the header's macros, as C and as C++. It prints what they made.
#include <pyrometer.h>
#include <stdio.h>

static void print_options(const struct pyro_agent_opts *agent, const struct pyro_write_opts *first,
                          const struct pyro_write_opts *second)
{
    printf("%d %s %u %u %u %s %s\n", agent->size == sizeof *agent, agent->application_name,
           agent->profiler->hz, agent->profiler->kinds, agent->profiler->max_depth, first->title,
           second->title ? second->title : "-");
}

int main(int argc, char **argv)
{
    PYRO_PROFILE_SCOPE("/dev/null", NULL);
    PYRO_TAG_SCOPE("a", "b");
    PYRO_TAG_SCOPE("c", argv[argc - 1]);
    for (uint32_t hz = 1; hz < 3; hz++)
        print_options(
            PYRO_AGENT_OPTS(.profiler = PYRO_PROFILER_OPTS(.hz = hz, .kinds = PYRO_CPU | PYRO_HEAP),
                            .application_name = "shop"),
            PYRO_WRITE_OPTS(.title = "first"), PYRO_WRITE_OPTS());
    return PYRO_BACKEND(.name = "mine")->collect != NULL;
}
