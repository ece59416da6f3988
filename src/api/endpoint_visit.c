#include "api/endpoint_visit.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/clock.h"

#define READING_NS (10 * NS_PER_SEC)
#define WRITING_NS (60 * NS_PER_SEC)

enum {
    MOST_PROFILES = 16,
    LONGEST_BODY = 4096
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void endpoints_lock(void)
{
    pthread_mutex_lock(&lock);
}

void endpoints_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void enter(struct visit *visit, enum visit_phase phase, int64_t duration_ns)
{
    visit->site->profiles_under_way -= visit->phase == VISIT_PROFILING;
    visit->site->profiles_under_way += phase == VISIT_PROFILING;
    visit->phase = phase;
    visit->deadline_ns = clock_monotonic_ns() + duration_ns;
}

struct visit *visit_create(struct site *site, int socket)
{
    struct visit *visit = malloc(sizeof *visit);
    if (!visit) {
        close(socket);
        return NULL;
    }
    *visit = (struct visit){site, socket, VISIT_READING, clock_monotonic_ns() + READING_NS};
    visit->intake =
        (struct http_intake){&visit->request, &visit->response, .max_body_bytes = LONGEST_BODY};
    http1_parser_init(&visit->parser, &visit->intake);
    return visit;
}

void visit_close(struct visit *visit)
{
    enter(visit, VISIT_OVER, 0);
    close_fd(&visit->socket);
    pyro_profiler_destroy(TAKE(visit->profiler));
}

void visit_destroy(struct visit *visit)
{
    visit_close(visit);
    http1_parser_deinit(&visit->parser);
    http_request_deinit(&visit->request);
    http_response_deinit(&visit->response);
    profile_destroy(visit->earlier);
    buf_deinit(&visit->output);
    free(visit);
}

short visit_events(const struct visit *visit)
{
    return visit->phase == VISIT_READING   ? POLLIN
           : visit->phase == VISIT_WRITING ? POLLOUT
                                           : POLLRDHUP;
}

static void respond(struct visit *visit, struct pyro_error *error)
{
    struct http_response *response = &visit->response;
    if (error)
        page_fail(response, http_status_of(error), error);
    http_add_common_headers(response);
    visit->parser.keep_alive = false;
    http1_write_head(&visit->parser, response, &visit->output);
    buf_append(&visit->output, response->body.data, response->body.len);
    enter(visit, visit->output.failed || response->body.failed ? VISIT_OVER : VISIT_WRITING,
          WRITING_NS);
    http_response_deinit(response);
}

static struct pyro_error *finish_profile(struct visit *visit)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    if (visit->profiler)
        pyro_profiler_stop(visit->profiler);
    struct pyro_error *error = pyro_profiler_report(visit->profiler ?: visit->site->standing,
                                                    visit->page->kind, 0, &profile);
    endpoints_lock();
    pyro_profiler_destroy(TAKE(visit->profiler));
    endpoints_unlock();
    return error ?: page_write(visit->page, profile, visit->earlier, &visit->response);
}

static struct pyro_error *begin_profile(struct visit *visit)
{
    const struct site *site = visit->site;
    if (site->profiles_under_way == MOST_PROFILES)
        return error_new(PYRO_ERROR_UNAVAILABLE, "%d profiles are under way; try again later",
                         MOST_PROFILES);
    if (!page_is_on_request(visit->page))
        return pyro_profiler_report(site->standing, visit->page->kind, 0, &visit->earlier);
    struct pyro_profiler_opts opts = site->opts;
    opts.kinds = visit->page->kind;
    endpoints_lock();
    struct pyro_error *error = pyro_profiler_start(&opts, &visit->profiler);
    endpoints_unlock();
    return error;
}

static void handle_request(struct visit *visit)
{
    int64_t duration_ns = 0;
    visit->page =
        page_route(&visit->request, visit->site->opts.kinds, &duration_ns, &visit->response);
    if (!visit->page)
        return respond(visit, NULL);
    if (!duration_ns)
        return respond(visit, finish_profile(visit));
    struct pyro_error *error = begin_profile(visit);
    if (error)
        respond(visit, error);
    else
        enter(visit, VISIT_PROFILING, duration_ns);
}

static void read_request(struct visit *visit)
{
    char bytes[4096];
    ssize_t len = recv(visit->socket, bytes, sizeof bytes, 0);
    if (len <= 0) {
        if (!len || errno != EAGAIN)
            enter(visit, VISIT_OVER, 0);
        return;
    }
    size_t used;
    enum http1_progress progress = http1_parse(&visit->parser, bytes, (size_t)len, &used);
    if (progress == HTTP1_COMPLETE)
        handle_request(visit);
    else if (progress == HTTP1_REFUSED)
        respond(visit, NULL);
}

static void write_response(struct visit *visit)
{
    const struct buf *output = &visit->output;
    ssize_t len =
        send(visit->socket, output->data + visit->sent, output->len - visit->sent, MSG_NOSIGNAL);
    visit->sent += (size_t)MAX(len, 0);
    if (visit->sent == output->len || (len < 0 && errno != EAGAIN))
        enter(visit, VISIT_OVER, 0);
}

void visit_advance(struct visit *visit, bool has_event)
{
    if (visit->phase == VISIT_PROFILING && !has_event)
        respond(visit, finish_profile(visit));
    else if (visit->phase == VISIT_READING && has_event)
        read_request(visit);
    else if (visit->phase == VISIT_WRITING && has_event)
        write_response(visit);
    else // the client is too slow, or has left in the middle of its profile
        enter(visit, VISIT_OVER, 0);
}
