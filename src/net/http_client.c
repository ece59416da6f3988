#include "net/http_client.h"

#include <curl/curl.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    CANCEL_CHECK_MS = 20
};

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
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    pyro_error_destroy(transfer->sink_error);
}

static void init_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

struct pyro_error *http_client_create(struct http_client **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_curl);
    AUTO(http_client_release) struct http_client *client = calloc(1, sizeof *client);
    if (!client || !(client->multi = curl_multi_init()))
        return error_no_memory();
    *out = TAKE(client);
    return NULL;
}

void http_client_destroy(struct http_client *client)
{
    if (client && client->multi)
        curl_multi_cleanup(client->multi);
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

static bool add_header(struct transfer *transfer, const char *line)
{
    struct curl_slist *longer = curl_slist_append(transfer->headers, line);
    if (longer)
        transfer->headers = longer;
    return longer != NULL;
}

// A static binary meets distributions that keep their certificates in other places than ours.
static void find_certificates(CURL *easy)
{
    const char *named = getenv("SSL_CERT_FILE");
    const char *bundles[] = {named, "/etc/ssl/certs/ca-certificates.crt",
                             "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                             "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < ARRAY_LEN(bundles); i++) {
        if (bundles[i] && !access(bundles[i], R_OK)) {
            curl_easy_setopt(easy, CURLOPT_CAINFO, bundles[i]);
            return;
        }
    }
}

static struct pyro_error *prepare(struct transfer *transfer)
{
    const struct http_call *call = transfer->call;
    CURL *easy = transfer->easy = curl_easy_init();
    bool ok = easy && add_header(transfer, "Expect:"); // a round trip that gains nothing
    for (const char *const *line = call->headers; ok && line && *line; line++)
        ok = add_header(transfer, *line);
    if (!ok || curl_easy_setopt(easy, CURLOPT_URL, call->url))
        return error_no_memory();
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "pyrometer/" PYRO_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
                     (long)((call->timeout_ns + NS_PER_MS - 1) / NS_PER_MS));
    find_certificates(easy);
    if (call->body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->body);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body_len);
    } else {
        curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 1L);
        curl_easy_setopt(easy, CURLOPT_MAXREDIRS, 8L);
    }
    return NULL;
}

static CURLcode perform(CURLM *multi, const struct http_call *call)
{
    while (!call->cancel || !atomic_load(call->cancel)) {
        int running;
        if (curl_multi_perform(multi, &running))
            return CURLE_OUT_OF_MEMORY;
        const CURLMsg *message = curl_multi_info_read(multi, &running);
        if (message)
            return message->data.result;
        curl_multi_poll(multi, NULL, 0, call->cancel ? CANCEL_CHECK_MS : 1000, NULL);
    }
    return CURLE_ABORTED_BY_CALLBACK;
}

struct pyro_error *http_client_call(struct http_client *client, const struct http_call *call,
                                    int *status)
{
    AUTO(transfer_deinit) struct transfer transfer = {.call = call};
    TRY(prepare(&transfer));
    if (curl_multi_add_handle(client->multi, transfer.easy))
        return error_no_memory();
    CURLcode result = perform(client->multi, call);
    long code = 0, errnum = 0;
    curl_easy_getinfo(transfer.easy, CURLINFO_RESPONSE_CODE, &code);
    curl_easy_getinfo(transfer.easy, CURLINFO_OS_ERRNO, &errnum);
    curl_multi_remove_handle(client->multi, transfer.easy);

    if (transfer.sink_error)
        return TAKE(transfer.sink_error);
    if (result == CURLE_ABORTED_BY_CALLBACK)
        return error_new(PYRO_ERROR_UNAVAILABLE, "no reply in time");
    if (result == CURLE_COULDNT_CONNECT && errnum)
        return error_new(PYRO_ERROR_UNAVAILABLE, "%s", strerror((int)errnum));
    if (result)
        return error_new(PYRO_ERROR_UNAVAILABLE, "%s",
                         *transfer.detail ? transfer.detail : curl_easy_strerror(result));
    *status = (int)code;
    return NULL;
}

DEFINE_RELEASE(url_release, CURLU, curl_url_cleanup)
DEFINE_RELEASE(curl_text_release, char, curl_free)

static bool append_url(CURLU *parsed, struct buf *out)
{
    AUTO(curl_text_release) char *text = NULL;
    if (curl_url_get(parsed, CURLUPART_URL, &text, 0))
        return false;
    size_t len = strlen(text);
    while (len && text[len - 1] == '/')
        len--;
    buf_append(out, text, len);
    return true;
}

struct pyro_error *http_base_url(const char *address, struct buf *url, struct buf *shown)
{
    AUTO(buf_deinit) struct buf full = {0};
    bool has_scheme = strstr(address, "://");
    buf_printf(&full, "%s%s%s", has_scheme ? "" : "http://", *address == ':' ? "localhost" : "",
               address);
    const char *text = buf_str(&full);
    AUTO(url_release) CURLU *parsed = curl_url();
    if (!parsed || full.failed)
        return error_no_memory();
    bool is_http = !strncasecmp(text, "http://", 7) || !strncasecmp(text, "https://", 8);
    if (!is_http || strpbrk(text, "?#") || curl_url_set(parsed, CURLUPART_URL, text, 0) ||
        !append_url(parsed, url) || curl_url_set(parsed, CURLUPART_USER, NULL, 0) ||
        curl_url_set(parsed, CURLUPART_PASSWORD, NULL, 0) || !append_url(parsed, shown)) {
        const char *after_password = strrchr(address, '@');
        return error_new(PYRO_ERROR_INVALID,
                         "\"%s\" is not an HTTP address; write it like http://localhost:4040",
                         after_password ? after_password + 1 : address);
    }
    return url->failed || shown->failed ? error_no_memory() : NULL;
}
