// Posts the requests that bench_fleet_make wrote, in order and to each URL in turn.
// Usage: bench_fleet_send FILE CONNECTIONS PER_SECOND URL...   where 0 a second is flat out
#include <endian.h>
#include <errno.h>
#include <pthread.h>

#include "agent/remote.h"
#include "base/clock.h"
#include "check.h"

enum {
    MOST_CONNECTIONS = 1024,
    MOST_SERVERS = 16,
    MOST_TRIES = 200
};

static struct remote_server servers[MOST_SERVERS];
static int server_count;
static int64_t gap_ns;
static _Atomic int64_t connections, due_ns;

static bool read_request(FILE *file, struct buf *request)
{
    uint32_t len = 0;
    flockfile(file);
    request->len = 0;
    if (fread(&len, sizeof len, 1, file) && buf_reserve(request, le32toh(len)))
        request->len = fread(request->data, 1, le32toh(len), file);
    funlockfile(file);
    check(buf_error(request));
    return request->len;
}

static void deliver(struct remote_server *server, struct remote_link *link,
                    const struct buf *request)
{
    struct timespec due = timespec_of_ns(atomic_fetch_add(&due_ns, gap_ns));
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    for (int tries = 1;; tries++) {
        struct pyro_error *error =
            remote_push(server, link, request, 120 * NS_PER_SEC, NULL, &(int){0});
        if (!error || pyro_error_code(error) != PYRO_ERROR_UNAVAILABLE || tries == MOST_TRIES) {
            check(error);
            return;
        }
        pyro_error_destroy(error);
        usleep(100000);
    }
}

static void *run_connection(void *file)
{
    AUTO(remote_link_deinit) struct remote_link link = {0};
    AUTO(buf_deinit) struct buf request = {0};
    struct remote_server *server = &servers[connections++ % server_count];
    while (read_request(file, &request))
        deliver(server, &link, &request);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc > 4 && argc - 4 <= MOST_SERVERS ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MOST_CONNECTIONS)
        check(error_new(PYRO_ERROR_INVALID, "give a file, connections, a rate and URLs"));
    double rate = strtod(argv[3], NULL);
    gap_ns = rate > 0 ? (int64_t)(NS_PER_SEC / rate) : 0;
    due_ns = clock_monotonic_ns();
    for (; 4 + server_count < argc; server_count++)
        check(remote_server_init(&servers[server_count],
                                 &(struct remote_options){argv[4 + server_count]}));
    FILE *file = fopen(argv[1], "r");
    if (!file) {
        check(error_errno(errno, "opening %s", argv[1]));
        return 1;
    }
    static pthread_t threads[MOST_CONNECTIONS];
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, run_connection, file))
            check(error_no_memory());
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return ferror(file) | fclose(file);
}
