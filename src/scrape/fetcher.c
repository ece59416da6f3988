#include "scrape/fetcher.h"

#include <limits.h>
#include <string.h>
#include <sys/resource.h>

#include "base/utf8.h"
#include "format/text.h"

// While this much is on its way, only small replies get through.
#define MAX_HELD_BYTES ((size_t)256 << 20)
#define SMALL_BODY_BYTES ((size_t)256 << 10)
#define MAX_REFUSAL_BYTES 4096

struct watched_socket {
    uv_poll_t poll;
    struct fetcher *fetcher;
    curl_socket_t fd;
};

static struct pyro_error *check_room(const struct fetch *fetch, size_t extra)
{
    size_t len = fetch->body.len + extra;
    if (len > fetch->request.body_limit)
        return error_new(PYRO_ERROR_LIMIT, "the reply is larger than %zu bytes",
                         fetch->request.body_limit);
    if (len > SMALL_BODY_BYTES && fetch->fetcher->held_bytes - fetch->body.len > MAX_HELD_BYTES)
        return error_new(PYRO_ERROR_UNAVAILABLE, "over %zu MiB of replies are on their way at once",
                         MAX_HELD_BYTES >> 20);
    return NULL;
}

static size_t receive_body(char *data, size_t size, size_t count, void *context)
{
    struct fetch *fetch = context;
    size_t len = size * count, before = fetch->body.len;
    curl.easy_getinfo(fetch->easy, CURLINFO_RESPONSE_CODE, &fetch->status);
    if (fetch->status != 200 && before > MAX_REFUSAL_BYTES)
        return 0;
    if (fetch->status == 200 && (fetch->body_error = check_room(fetch, len)))
        return 0;
    buf_append(&fetch->body, data, len);
    fetch->fetcher->held_bytes += fetch->body.len - before;
    // The owner may start and cancel fetches, which libcurl forbids within its callbacks.
    if (fetch->request.on_data && fetch->status == 200 && !fetch->is_fresh) {
        fetch->is_fresh = true;
        fetch->next_fresh = fetch->fetcher->fresh;
        fetch->fetcher->fresh = fetch;
    }
    return (fetch->body_error = buf_error(&fetch->body)) ? 0 : len;
}

static size_t receive_header(char *line, size_t size, size_t count, void *context)
{
    struct fetch *fetch = context;
    size_t len = size * count;
    if (len > strlen("X-Go-Pprof:") && !strncasecmp(line, "X-Go-Pprof:", strlen("X-Go-Pprof:")))
        fetch->is_from_pprof = true;
    else if (text_starts_with((struct text){line, len}, "HTTP/"))
        fetch->is_from_pprof = false; // the next reply, after a redirect
    return len;
}

// A pod chooses its own URL. So only a pprof handler is quoted, or /targets would be a way to read
// any page that the server can reach.
static struct pyro_error *refusal_of(const struct fetch *fetch)
{
    if (!fetch->is_from_pprof || !fetch->body.len)
        return error_new(PYRO_ERROR_UNAVAILABLE, "HTTP status %ld", fetch->status);
    struct text body = {(const char *)fetch->body.data, MIN(fetch->body.len, 200)};
    struct text line = text_take_line(&body);
    return error_new(PYRO_ERROR_UNAVAILABLE, "HTTP status %ld: %.*s", fetch->status,
                     (int)utf8_valid_prefix(line.data, line.len), line.data);
}

static struct pyro_error *outcome_of(struct fetch *fetch, CURLcode result)
{
    long errnum = 0;
    curl.easy_getinfo(fetch->easy, CURLINFO_RESPONSE_CODE, &fetch->status);
    curl.easy_getinfo(fetch->easy, CURLINFO_OS_ERRNO, &errnum);
    if (fetch->body_error)
        return TAKE(fetch->body_error);
    if (fetch->status != 200 && (!result || result == CURLE_WRITE_ERROR))
        return refusal_of(fetch);
    if (result == CURLE_COULDNT_CONNECT && errnum)
        return error_new(PYRO_ERROR_UNAVAILABLE, "%s", strerror((int)errnum));
    if (result)
        return error_new(PYRO_ERROR_UNAVAILABLE, "%s",
                         *fetch->detail ? fetch->detail : curl.easy_strerror(result));
    return NULL;
}

// Leaves the body and the status.
static void end_transfer(struct fetch *fetch)
{
    struct fetcher *fetcher = fetch->fetcher;
    for (struct fetch **link = &fetcher->fresh; *link; link = &(*link)->next_fresh) {
        if (*link == fetch) {
            *link = fetch->next_fresh;
            break;
        }
    }
    fetcher->active--;
    fetcher->held_bytes -= fetch->body.len;
    curl.multi_remove_handle(fetcher->multi, fetch->easy);
    curl.easy_cleanup(fetch->easy);
    curl.slist_free_all(fetch->headers);
    curl.slist_free_all(fetch->connect_to);
    pyro_error_destroy(fetch->body_error);
    free(fetch->detail);
    *fetch = (struct fetch){.body = fetch->body, .status = fetch->status};
}

void fetch_cancel(struct fetch *fetch)
{
    if (fetch->easy)
        end_transfer(fetch);
    buf_deinit(&fetch->body);
}

static void hand_over_fresh(struct fetcher *fetcher)
{
    while (fetcher->fresh) {
        struct fetch *fetch = fetcher->fresh;
        fetcher->fresh = fetch->next_fresh;
        fetch->is_fresh = false;
        size_t held_by_others = fetcher->held_bytes - fetch->body.len;
        fetch->request.on_data(fetch);
        fetcher->held_bytes = held_by_others + fetch->body.len;
    }
}

static void advance(struct fetcher *fetcher, curl_socket_t fd, int events)
{
    int count;
    curl.multi_socket_action(fetcher->multi, fd, events, &count);
    hand_over_fresh(fetcher);
    for (const CURLMsg *message; (message = curl.multi_info_read(fetcher->multi, &count));) {
        struct fetch *fetch = NULL;
        curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &fetch);
        struct pyro_error *error = outcome_of(fetch, message->data.result);
        __auto_type on_done = fetch->request.on_done;
        end_transfer(fetch);
        on_done(fetch, error);
        if (!fetch->easy)
            buf_deinit(&fetch->body);
    }
}

static void on_socket_ready(uv_poll_t *poll, int status, int events)
{
    struct watched_socket *watched = CONTAINER_OF(poll, struct watched_socket, poll);
    // libuv reports POLLERR as a failure. A reply may wait before the error, so libcurl reads.
    int readable = status < 0 || events & UV_READABLE ? CURL_CSELECT_IN : 0;
    int writable = status < 0 || events & UV_WRITABLE ? CURL_CSELECT_OUT : 0;
    if (status < 0) // which also stopped the handle
        uv_poll_start(poll, UV_READABLE, on_socket_ready);
    advance(watched->fetcher, watched->fd, readable | writable);
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

// A socket that cannot be watched leaves its transfer to time out. An error would end them all.
static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *known)
{
    (void)easy;
    struct fetcher *fetcher = context;
    struct watched_socket *watched = known;
    if (what == CURL_POLL_REMOVE) {
        if (watched)
            uv_close((uv_handle_t *)&watched->poll, free_handle);
        return 0;
    }
    if (!watched) {
        watched = malloc(sizeof *watched);
        if (!watched || uv_poll_init_socket(fetcher->timer.loop, &watched->poll, fd)) {
            free(watched);
            return 0;
        }
        watched->fetcher = fetcher;
        watched->fd = fd;
        curl.multi_assign(fetcher->multi, fd, watched);
    }
    int events = (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
    uv_poll_start(&watched->poll, events, on_socket_ready);
    return 0;
}

static void on_timeout(uv_timer_t *timer)
{
    advance(CONTAINER_OF(timer, struct fetcher, timer), CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *multi, long timeout_ms, void *context)
{
    (void)multi;
    struct fetcher *fetcher = context;
    uv_update_time(fetcher->timer.loop); // or it could fire early, and libcurl would not ask again
    if (timeout_ms < 0)
        uv_timer_stop(&fetcher->timer);
    else
        uv_timer_start(&fetcher->timer, on_timeout, timeout_ms + 1, 0);
    return 0;
}

struct pyro_error *fetcher_init(struct fetcher *fetcher, uv_loop_t *loop)
{
    TRY(curl_library_load());
    if (!(fetcher->multi = curl.multi_init()))
        return error_no_memory();
    uv_timer_init(loop, &fetcher->timer);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    fetcher->max_active =
        MIN(files.rlim_cur / 2, INT_MAX); // the rest is the store's and the port's
    curl.multi_setopt(fetcher->multi, CURLMOPT_MAXCONNECTS, (long)fetcher->max_active);
    curl.multi_setopt(fetcher->multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, (long)fetcher->max_active);
    curl.multi_setopt(fetcher->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl.multi_setopt(fetcher->multi, CURLMOPT_SOCKETDATA, fetcher);
    curl.multi_setopt(fetcher->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl.multi_setopt(fetcher->multi, CURLMOPT_TIMERDATA, fetcher);
    return NULL;
}

void fetcher_deinit(struct fetcher *fetcher)
{
    if (fetcher->multi)
        curl.multi_cleanup(TAKE(fetcher->multi));
}

static struct pyro_error *add_transfer(struct fetch *fetch)
{
    if (!(fetch->detail = calloc(1, CURL_ERROR_SIZE)))
        return error_no_memory();
    TRY(fetch_apply_options(fetch));
    curl.easy_setopt(fetch->easy, CURLOPT_PRIVATE, fetch);
    curl.easy_setopt(fetch->easy, CURLOPT_ERRORBUFFER, fetch->detail);
    curl.easy_setopt(fetch->easy, CURLOPT_WRITEFUNCTION, receive_body);
    curl.easy_setopt(fetch->easy, CURLOPT_WRITEDATA, fetch);
    curl.easy_setopt(fetch->easy, CURLOPT_HEADERFUNCTION, receive_header);
    curl.easy_setopt(fetch->easy, CURLOPT_HEADERDATA, fetch);
    return curl.multi_add_handle(fetch->fetcher->multi, fetch->easy) ? error_no_memory() : NULL;
}

struct pyro_error *fetch_start(struct fetcher *fetcher, struct fetch *fetch,
                               const struct fetch_request *request)
{
    buf_deinit(&fetch->body);
    fetch->status = 0;
    if (fetcher->active >= fetcher->max_active)
        return error_new(
            PYRO_ERROR_LIMIT,
            "only %zu scrapes at once fit the limit on open files; raise \"ulimit -Hn\"",
            fetcher->max_active);
    *fetch = (struct fetch){.fetcher = fetcher, .request = *request, .easy = curl.easy_init()};
    if (!fetch->easy)
        return error_no_memory();
    fetcher->active++;
    struct pyro_error *error = add_transfer(fetch);
    if (error)
        end_transfer(fetch);
    return error;
}
