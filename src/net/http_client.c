#include "net/http_client.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "net/curl_library.h"
#include "net/fork_gate.h"

struct http_client {
    CURLM *multi; // owns the connections, and lets a call be cancelled promptly
};

struct transfer {
    const struct http_call *call;
    CURL *easy;
    struct curl_slist *headers;
    size_t received;
    struct pyro_error *sink_error;
    char detail[CURL_ERROR_SIZE];
};

static void transfer_deinit(struct transfer *transfer)
{
    INSIDE_FORK_GATE;
    curl.easy_cleanup(transfer->easy);
    curl.slist_free_all(transfer->headers);
    pyro_error_destroy(transfer->sink_error);
}

struct pyro_error *http_client_create(struct http_client **out)
{
    TRY(curl_library_load());
    INSIDE_FORK_GATE;
    AUTO_FREE struct http_client *client = calloc(1, sizeof *client);
    if (!client || !(client->multi = curl.multi_init()))
        return error_no_memory();
    *out = TAKE(client);
    return NULL;
}

void http_client_destroy(struct http_client *client)
{
    if (!client)
        return;
    INSIDE_FORK_GATE;
    curl.multi_cleanup(client->multi);
    free(client);
}

static size_t receive(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    const struct http_call *call = transfer->call;
    size_t len = size * count;
    transfer->received += len;
    if (transfer->received > call->reply_limit) {
        transfer->sink_error =
            error_new(PYRO_ERROR_LIMIT, "the reply is larger than %zu bytes", call->reply_limit);
    } else if (call->reply) {
        buf_append(call->reply, data, len);
        transfer->sink_error = buf_error(call->reply);
    } else {
        transfer->sink_error = fd_write_all(call->reply_fd, data, len);
    }
    return transfer->sink_error ? 0 : len;
}

static size_t receive_header(char *data, size_t size, size_t count, void *head)
{
    buf_append(head, data, size * count);
    return size * count;
}

static bool add_header(struct transfer *transfer, const char *line)
{
    struct curl_slist *longer = curl.slist_append(transfer->headers, line);
    if (longer)
        transfer->headers = longer;
    return longer != NULL;
}

static struct pyro_error *prepare(CURLM *multi, struct transfer *transfer)
{
    INSIDE_FORK_GATE;
    const struct http_call *call = transfer->call;
    CURL *easy = transfer->easy = curl.easy_init();
    bool ok = easy && add_header(transfer, "Expect:"); // a round trip that gains nothing
    for (const char *const *line = call->headers; ok && line && *line; line++)
        ok = add_header(transfer, *line);
    if (!ok || curl.easy_setopt(easy, CURLOPT_URL, call->url))
        return error_no_memory();
    curl.easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
    curl.easy_setopt(easy, CURLOPT_USERAGENT, HTTP_USER_AGENT);
    curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl.easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl.easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl.easy_setopt(easy, CURLOPT_TIMEOUT_MS,
                     (long)((call->timeout_ns + NS_PER_MS - 1) / NS_PER_MS));
#if LIBCURL_VERSION_NUM >= 0x075700
    curl.easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); // or giving up would wait for a name's lookup
#endif
    if (call->reply_head) {
        curl.easy_setopt(easy, CURLOPT_HEADERFUNCTION, receive_header);
        curl.easy_setopt(easy, CURLOPT_HEADERDATA, call->reply_head);
    }
    curl_trust(easy, call->ca_file);
    curl.easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method);
    if (call->body) {
        curl.easy_setopt(easy, CURLOPT_POSTFIELDS, call->body);
        curl.easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body_len);
    } else if (!call->method) {
        curl.easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 1L);
        curl.easy_setopt(easy, CURLOPT_MAXREDIRS, 8L);
    }
    return curl.multi_add_handle(multi, easy) ? error_no_memory() : NULL;
}

// Does what needs no waiting. Returns CURLE_AGAIN until the transfer is over.
static CURLcode advance(CURLM *multi)
{
    INSIDE_FORK_GATE;
    int running;
    if (curl.multi_perform(multi, &running))
        return CURLE_OUT_OF_MEMORY;
    const CURLMsg *message = curl.multi_info_read(multi, &running);
    return message ? message->data.result : CURLE_AGAIN;
}

static CURLcode perform(CURLM *multi, const struct http_call *call)
{
    while (!call->cancel || !atomic_load(call->cancel)) {
        CURLcode result = advance(multi);
        if (result != CURLE_AGAIN)
            return result;
        curl.multi_poll(multi, NULL, 0, call->cancel ? HTTP_CANCEL_CHECK_MS : 1000, NULL);
    }
    return CURLE_ABORTED_BY_CALLBACK;
}

struct pyro_error *http_client_call(struct http_client *client, const struct http_call *call,
                                    int *status)
{
    AUTO(transfer_deinit) struct transfer transfer = {.call = call};
    TRY(prepare(client->multi, &transfer));
    CURLcode result = perform(client->multi, call);
    INSIDE_FORK_GATE;
    long code = 0, errnum = 0;
    curl.easy_getinfo(transfer.easy, CURLINFO_RESPONSE_CODE, &code);
    curl.easy_getinfo(transfer.easy, CURLINFO_OS_ERRNO, &errnum);
    curl.multi_remove_handle(client->multi, transfer.easy);

    if (transfer.sink_error)
        return TAKE(transfer.sink_error);
    if (result == CURLE_ABORTED_BY_CALLBACK)
        return error_new(PYRO_ERROR_UNAVAILABLE, "no reply in time");
    if (result == CURLE_COULDNT_CONNECT && errnum)
        return error_new(PYRO_ERROR_UNAVAILABLE, "%s", strerror((int)errnum));
    if (result)
        return error_new(PYRO_ERROR_UNAVAILABLE, "%s",
                         *transfer.detail ? transfer.detail : curl.easy_strerror(result));
    *status = (int)code;
    return NULL;
}
