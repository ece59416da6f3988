// The /debug/pprof/ endpoint: a port, and one thread that serves all its visits in turn.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "api/endpoint_visit.h"
#include "api/profiler_opts.h"
#include "api/require.h"
#include "base/clock.h"
#include "base/thread.h"
#include "net/port.h"

enum {
    MOST_VISITS = 64,
    ACCEPT_PAUSE_MS = 100,
    // The places in the array for poll().
    WAIT_STOP = 0,
    WAIT_PORT = 1,
    WAIT_VISITS = 3
};

struct pyro_endpoint {
    struct kept_profiler_opts kept;
    struct site site;
    pthread_t thread;
    bool has_thread;

    // These change only under endpoints_lock().
    struct pyro_endpoint *next;
    struct port port;
    int stop_fd;
    struct visit *visits[MOST_VISITS]; // oldest first
    size_t visit_count;
};

static struct pyro_endpoint *endpoints;

static void drop_visit(struct pyro_endpoint *endpoint, size_t index)
{
    visit_destroy(endpoint->visits[index]);
    for (endpoint->visit_count--; index < endpoint->visit_count; index++)
        endpoint->visits[index] = endpoint->visits[index + 1];
}

// When all places are taken, the oldest client that keeps us waiting has to go.
static void make_room(struct pyro_endpoint *endpoint)
{
    for (size_t i = 0; endpoint->visit_count == MOST_VISITS; i++)
        if (endpoint->visits[i]->phase != VISIT_PROFILING)
            drop_visit(endpoint, i);
}

static void admit(struct pyro_endpoint *endpoint, int listening)
{
    endpoints_lock();
    int socket = accept4(listening, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    bool is_starved = socket < 0 && errno != EAGAIN && errno != ECONNABORTED;
    struct visit *visit = socket < 0 ? NULL : visit_create(&endpoint->site, socket);
    if (visit) {
        make_room(endpoint);
        endpoint->visits[endpoint->visit_count++] = visit;
    }
    endpoints_unlock();
    if (is_starved) // of descriptors, say: the client goes on waiting, and would make us spin
        poll(&(struct pollfd){endpoint->stop_fd, POLLIN}, 1, ACCEPT_PAUSE_MS);
}

static void wait_for_work(const struct pyro_endpoint *endpoint, struct pollfd *waits)
{
    const struct port *port = &endpoint->port;
    waits[WAIT_STOP] = (struct pollfd){endpoint->stop_fd, POLLIN};
    for (size_t i = 0; i < WAIT_VISITS - WAIT_PORT; i++)
        waits[WAIT_PORT + i] =
            (struct pollfd){i < port->socket_count ? port->sockets[i] : -1, POLLIN};
    int64_t deadline_ns = INT64_MAX;
    for (size_t i = 0; i < endpoint->visit_count; i++) {
        const struct visit *visit = endpoint->visits[i];
        waits[WAIT_VISITS + i] = (struct pollfd){visit->socket, visit_events(visit)};
        deadline_ns = MIN(deadline_ns, visit->deadline_ns);
    }
    int64_t left_ns = deadline_ns - clock_monotonic_ns();
    struct timespec left = timespec_of_ns(MAX(0, left_ns));
    ppoll(waits, WAIT_VISITS + endpoint->visit_count, endpoint->visit_count ? &left : NULL, NULL);
}

static void advance_visits(struct pyro_endpoint *endpoint, const struct pollfd *waits)
{
    int64_t now_ns = clock_monotonic_ns();
    for (size_t i = endpoint->visit_count; i--;) {
        struct visit *visit = endpoint->visits[i];
        if (waits[i].revents || now_ns >= visit->deadline_ns)
            visit_advance(visit, waits[i].revents);
        if (visit->phase == VISIT_OVER) {
            endpoints_lock();
            drop_visit(endpoint, i);
            endpoints_unlock();
        }
    }
}

static void *serve(void *argument)
{
    struct pyro_endpoint *endpoint = argument;
    for (;;) {
        struct pollfd waits[WAIT_VISITS + MOST_VISITS];
        wait_for_work(endpoint, waits);
        if (waits[WAIT_STOP].revents)
            return NULL;
        advance_visits(endpoint, waits + WAIT_VISITS);
        for (size_t i = WAIT_PORT; i < WAIT_VISITS; i++)
            if (waits[i].revents)
                admit(endpoint, waits[i].fd);
    }
}

static void close_own(struct pyro_endpoint *endpoint)
{
    port_close(&endpoint->port);
    close_fd(&endpoint->stop_fd);
    pyro_profiler_destroy(TAKE(endpoint->site.standing));
}

// The visits' memory stays, as the parent's thread may have been halfway through changing it.
static void close_all_in_child(void)
{
    INSIDE_PROFILER;
    for (struct pyro_endpoint *endpoint = endpoints; endpoint; endpoint = endpoint->next) {
        while (endpoint->visit_count)
            visit_close(endpoint->visits[--endpoint->visit_count]);
        close_own(endpoint);
        endpoint->has_thread = false;
    }
    endpoints_unlock();
}

static void watch_forks(void)
{
    pthread_atfork(endpoints_lock, endpoints_unlock, close_all_in_child);
}

// Called with the lock held.
static struct pyro_error *open_own(struct pyro_endpoint *endpoint, const char *address)
{
    TRY(port_open(address, &endpoint->port));
    for (size_t i = 0; i < endpoint->port.socket_count; i++)
        fcntl(endpoint->port.sockets[i], F_SETFL, O_NONBLOCK);
    if ((endpoint->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return error_errno(errno, "creating an eventfd");
    struct site *site = &endpoint->site;
    site->opts = endpoint->kept.opts;
    site->opts.kinds &= PYRO_HEAP | PYRO_LOCK;
    if (site->opts.kinds)
        TRY(pyro_profiler_start(&site->opts, &site->standing));
    TRY(thread_start("pyro-endpoint", serve, endpoint, &endpoint->thread));
    endpoint->has_thread = true;
    return NULL;
}

DEFINE_RELEASE(endpoint_release, struct pyro_endpoint, pyro_endpoint_destroy)

struct pyro_error *pyro_endpoint_start(const char *address, const struct pyro_profiler_opts *opts,
                                       struct pyro_endpoint **out)
{
    INSIDE_PROFILER;
    REQUIRE(address);
    REQUIRE(out);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    AUTO(endpoint_release) struct pyro_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint)
        return error_no_memory();
    endpoint->stop_fd = -1;
    TRY(kept_profiler_opts_init(&endpoint->kept, opts));
    endpoints_lock();
    endpoint->next = endpoints;
    endpoints = endpoint;
    struct pyro_error *error = open_own(endpoint, address);
    endpoints_unlock();
    if (!error)
        *out = TAKE(endpoint);
    return error;
}

uint16_t pyro_endpoint_port(const struct pyro_endpoint *endpoint)
{
    return endpoint && endpoint->port.socket_count ? endpoint->port.number : 0;
}

void pyro_endpoint_destroy(struct pyro_endpoint *endpoint)
{
    INSIDE_PROFILER;
    if (!endpoint)
        return;
    if (endpoint->has_thread) {
        eventfd_write(endpoint->stop_fd, 1);
        pthread_join(endpoint->thread, NULL);
    }
    endpoints_lock();
    while (endpoint->visit_count)
        drop_visit(endpoint, endpoint->visit_count - 1);
    close_own(endpoint);
    struct pyro_endpoint **link = &endpoints;
    while (*link && *link != endpoint)
        link = &(*link)->next;
    if (*link)
        *link = endpoint->next;
    endpoints_unlock();
    kept_profiler_opts_deinit(&endpoint->kept);
    free(endpoint);
}
