#include "discover/fetcher.h"

#include <string.h>
#include <sys/resource.h>

#include "base/utf8.h"
#include "format/text.h"

// While this much is on its way, only small replies get through.
#define MAX_HELD_BYTES ((size_t)256 << 20)
#define SMALL_BODY_BYTES ((size_t)256 << 10)
#define MAX_REFUSAL_BYTES 4096

// A stream's owner shortens the body, so its length does not tell what was counted.
static void count_held(struct fetch *fetch, size_t bytes)
{
    fetch->fetcher->held_bytes += bytes - fetch->held_bytes;
    fetch->held_bytes = bytes;
}

static struct pyro_error *check_room(const struct fetch *fetch, size_t extra)
{
    size_t len = fetch->body.len + extra;
    if (len > fetch->request.body_limit)
        return error_new(PYRO_ERROR_LIMIT, "the reply is larger than %zu bytes",
                         fetch->request.body_limit);
    if (len > SMALL_BODY_BYTES && fetch->fetcher->held_bytes - fetch->held_bytes > MAX_HELD_BYTES)
        return error_new(PYRO_ERROR_UNAVAILABLE, "over %zu MiB of replies are on their way at once",
                         MAX_HELD_BYTES >> 20);
    return NULL;
}

static size_t receive_body(char *data, size_t size, size_t count, void *context)
{
    struct fetch *fetch = context;
    size_t len = size * count;
    curl.easy_getinfo(fetch->easy, CURLINFO_RESPONSE_CODE, &fetch->status);
    if (fetch->status != 200 && fetch->body.len > MAX_REFUSAL_BYTES)
        return 0;
    if (fetch->status == 200 && (fetch->body_error = check_room(fetch, len)))
        return 0;
    buf_append(&fetch->body, data, len);
    count_held(fetch, fetch->body.len);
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

// Leaves the body, the status and the place in the pool.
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
    count_held(fetch, 0);
    curl.multi_remove_handle(fetch->pool->multi, fetch->easy);
    curl.easy_cleanup(fetch->easy);
    curl.slist_free_all(fetch->headers);
    curl.slist_free_all(fetch->connect_to);
    pyro_error_destroy(fetch->body_error);
    free(fetch->detail);
    *fetch = (struct fetch){fetch->body, fetch->status, fetcher, fetch->pool};
}

void fetch_cancel(struct fetch *fetch)
{
    if (fetch->easy)
        end_transfer(fetch);
    buf_deinit(&fetch->body);
    if (fetch->pool) {
        fetch->fetcher->member_count--;
        TAKE(fetch->pool)->member_count--;
    }
}

static void hand_over_fresh(struct fetcher *fetcher)
{
    while (fetcher->fresh) {
        struct fetch *fetch = fetcher->fresh;
        fetcher->fresh = fetch->next_fresh;
        fetch->is_fresh = false;
        fetch->request.on_data(fetch);
        count_held(fetch, fetch->body.len);
    }
}

static void deliver(struct transfer_pool *pool)
{
    int count;
    hand_over_fresh(pool->owner);
    for (const CURLMsg *message; (message = curl.multi_info_read(pool->multi, &count));) {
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

struct pyro_error *fetcher_init(struct fetcher *fetcher, uv_loop_t *loop)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    // The other half is for the store and the port.
    *fetcher = (struct fetcher){.loop = loop, .max_connections = files.rlim_cur / 2};
    return curl_library_load();
}

void fetcher_deinit(struct fetcher *fetcher)
{
    for (; fetcher->pools; fetcher->pools = fetcher->pools->next)
        transfer_pool_close(fetcher->pools);
}

// A fetch stays in one pool, where it finds its last connection.
static struct pyro_error *join_pool(struct fetcher *fetcher, struct fetch *fetch)
{
    struct transfer_pool **link = &fetcher->pools;
    while (*link && (*link)->member_count == TRANSFER_POOL_SIZE)
        link = &(*link)->next;
    if (!*link && !(*link = transfer_pool_create(fetcher->loop, deliver)))
        return error_no_memory();
    fetch->fetcher = fetcher;
    fetch->pool = *link;
    fetch->pool->owner = fetcher;
    fetch->pool->member_count++;
    fetcher->member_count++;
    return NULL;
}

static struct pyro_error *add_transfer(struct fetch *fetch)
{
    if (!(fetch->detail = calloc(1, CURL_ERROR_SIZE)))
        return error_no_memory();
    TRY(fetch_apply_options(fetch));
    if (fetch->fetcher->member_count > fetch->fetcher->max_connections)
        curl.easy_setopt(fetch->easy, CURLOPT_FORBID_REUSE, 1L); // they cannot all keep one
    curl.easy_setopt(fetch->easy, CURLOPT_PRIVATE, fetch);
    curl.easy_setopt(fetch->easy, CURLOPT_ERRORBUFFER, fetch->detail);
    curl.easy_setopt(fetch->easy, CURLOPT_WRITEFUNCTION, receive_body);
    curl.easy_setopt(fetch->easy, CURLOPT_WRITEDATA, fetch);
    curl.easy_setopt(fetch->easy, CURLOPT_HEADERFUNCTION, receive_header);
    curl.easy_setopt(fetch->easy, CURLOPT_HEADERDATA, fetch);
    return curl.multi_add_handle(fetch->pool->multi, fetch->easy) ? error_no_memory() : NULL;
}

struct pyro_error *fetch_start(struct fetcher *fetcher, struct fetch *fetch,
                               const struct fetch_request *request)
{
    buf_deinit(&fetch->body);
    fetch->status = 0;
    if (fetcher->active >= fetcher->max_connections)
        return error_new(
            PYRO_ERROR_LIMIT,
            "only %zu scrapes at once fit the limit on open files; raise \"ulimit -Hn\"",
            fetcher->max_connections);
    TRY(fetch->pool ? NULL : join_pool(fetcher, fetch));
    fetch->request = *request;
    if (!(fetch->easy = curl.easy_init()))
        return error_no_memory();
    fetcher->active++;
    struct pyro_error *error = add_transfer(fetch);
    if (error)
        end_transfer(fetch);
    return error;
}
