// A backend of one's own: a flame graph of the rows that database queries touch, by table.
//
//     cc -O2 own_backend.c $(pkg-config --cflags --libs pyrometer) -o own_backend
//     ./own_backend http://localhost:4040 60
#include <pyrometer.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct query {
    const char *table, *verb;
    int64_t rows_per_run;
    _Atomic int64_t rows; // since the agent last collected, which it does on a thread of its own
};

static struct query queries[] = {
    {"orders", "select", 40, 0}, {"orders", "insert", 1, 0}, {"users", "select", 3, 0}, {0}};

static struct pyro_error *collect(void *context, struct pyro_profile **out)
{
    struct pyro_profile *profile = NULL;
    struct pyro_error *error =
        pyro_profile_create(&(struct pyro_value_type){"rows", "count"}, 1, &profile);
    for (struct query *query = context; !error && query->table; query++) {
        int64_t rows = atomic_exchange(&query->rows, 0);
        struct pyro_frame leaf_first[] = {{.name = query->verb}, {.name = query->table}};
        struct pyro_sample sample = {
            .size = sizeof sample, .frames = leaf_first, .frame_count = 2, .values = &rows};
        if (rows)
            error = pyro_profile_add(profile, &sample);
    }
    if (error)
        pyro_profile_destroy(profile);
    else
        *out = profile;
    return error;
}

// Or a forked child would report the parent's rows a second time.
static void forget(void *context)
{
    for (struct query *query = context; query->table; query++)
        query->rows = 0;
}

static void check(struct pyro_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", pyro_error_message(error));
    pyro_error_destroy(error);
    exit(1);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: own_backend SERVER_URL SECONDS\n", stderr);
        return 2;
    }
    struct pyro_agent *agent;
    check(pyro_agent_create(PYRO_AGENT_OPTS(.application_name = "shop", .server_address = argv[1]),
                            &agent));
    check(pyro_agent_add_backend(agent, PYRO_BACKEND(.name = "database", .context = queries,
                                                     .collect = collect, .after_fork = forget)));
    check(pyro_agent_start(agent));

    for (long rounds = 100 * strtol(argv[2], NULL, 10); rounds > 0; rounds--) {
        for (struct query *query = queries; query->table; query++)
            query->rows += query->rows_per_run;
        usleep(10000);
    }

    check(pyro_agent_stop(agent));
    pyro_agent_destroy(agent);
    return 0;
}
