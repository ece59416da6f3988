#include "store/s3/s3.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "net/http_client.h"
#include "net/openssl_library.h"
#include "store/s3/profile.h"
#include "store/s3/signature.h"
#include "store/s3/xml.h"

enum {
    MOST_ATTEMPTS = 6,
    MAX_XML_BYTES = 8 << 20,
    NS_PER_BYTE = 1000 // an attempt is given up below 1 MB a second
};

// No attempt begins after so long, and one gets as much besides the time for its bytes.
static const int64_t PATIENCE_NS = 4 * NS_PER_SEC, FIRST_PAUSE_NS = 50 * NS_PER_MS;

struct s3 {
    struct arena text;
    struct s3_address address;
    struct aws_credentials credentials;
    _Atomic uint64_t request_counts[S3_OPERATION_COUNT];

    pthread_mutex_t lock; // guards the clients, each of which keeps a connection
    VEC(struct http_client *) idle_clients;
};

struct request {
    enum s3_operation operation;
    const char *key, *query, *range;
    const void *body;
    size_t len; // of the body, or of the range
    struct buf *reply;

    struct arena arena;
    int status; // or 0, with no reply
    const char *code;
};

static void request_deinit(struct request *request)
{
    arena_deinit(&request->arena);
}

struct pyro_error *s3_open(const struct s3_settings *settings, struct s3 **out)
{
    AUTO(s3_release) struct s3 *s3 = calloc(1, sizeof *s3);
    if (!s3)
        return error_no_memory();
    pthread_mutex_init(&s3->lock, NULL);
    pthread_mutex_init(&s3->credentials.lock, NULL);
    TRY(s3_address_resolve(settings, &s3->text, &s3->address));
    s3->credentials.region = s3->address.region;
    if (!openssl_library_load())
        return error_new(PYRO_ERROR_UNSUPPORTED, "S3 needs libssl.so.3; install OpenSSL 3");
    *out = TAKE(s3);
    return NULL;
}

void s3_close(struct s3 *s3)
{
    if (!s3)
        return;
    vec_each (client, &s3->idle_clients)
        http_client_destroy(*client);
    vec_deinit(&s3->idle_clients);
    aws_credentials_deinit(&s3->credentials);
    pthread_mutex_destroy(&s3->lock);
    arena_deinit(&s3->text);
    free(s3);
}

const char *s3_name(const struct s3 *s3)
{
    return s3->address.name;
}

uint64_t s3_request_count(const struct s3 *s3, enum s3_operation operation)
{
    return s3->request_counts[operation];
}

static struct pyro_error *call_with_a_client(struct s3 *s3, const struct http_call *call,
                                             int *status)
{
    pthread_mutex_lock(&s3->lock);
    AUTO(http_client_release)
    struct http_client *client =
        s3->idle_clients.len ? s3->idle_clients.items[--s3->idle_clients.len] : NULL;
    pthread_mutex_unlock(&s3->lock);
    if (!client)
        TRY(http_client_create(&client));
    TRY(http_client_call(client, call, status));
    pthread_mutex_lock(&s3->lock);
    if (vec_push(&s3->idle_clients, client))
        client = NULL;
    pthread_mutex_unlock(&s3->lock);
    return NULL;
}

static struct pyro_error *send_once(struct s3 *s3, struct request *request)
{
    static const char *const methods[] = {
        [S3_GET] = "GET", [S3_PUT] = "PUT", [S3_DELETE] = "DELETE", [S3_LIST] = "GET"};
    const struct s3_address *address = &s3->address;
    const char *query = request->query ?: "";
    AUTO(buf_deinit) struct buf path = {0}, url = {0};
    buf_printf(&path, "%s%s", address->bucket_path,
               request->key || !*address->bucket_path ? "/" : "");
    if (request->key) {
        url_escape(&path, address->prefix, "/");
        url_escape(&path, request->key, "/");
    }
    buf_printf(&url, "%s://%s%s%s%s", address->scheme, address->host, buf_str(&path),
               *query ? "?" : "", query);
    TRY(buf_error(&path) ?: buf_error(&url));

    struct aws_keys keys;
    TRY(aws_credentials_get(&s3->credentials, &request->arena, &keys));
    struct signed_request to_sign = {methods[request->operation],
                                     address->host,
                                     address->region,
                                     buf_str(&path),
                                     query,
                                     request->range,
                                     request->body,
                                     request->body ? request->len : 0,
                                     clock_wall_ns()};
    const char *headers[1 + MAX_SIGNED_HEADERS + 1] = {
        request->body ? "Content-Type: application/octet-stream" : "Accept:"};
    TRY(sign_request(&to_sign, &keys, &request->arena, headers + 1));
    request->reply->len = 0;
    struct http_call call = {.method = to_sign.method,
                             .url = buf_str(&url),
                             .headers = headers,
                             .body = to_sign.body,
                             .body_len = to_sign.body_len,
                             .ca_file = aws_variable("AWS_CA_BUNDLE"),
                             .timeout_ns = PATIENCE_NS + (int64_t)request->len * NS_PER_BYTE,
                             .reply = request->reply,
                             .reply_limit = MAX_XML_BYTES + (request->range ? request->len : 0)};
    s3->request_counts[request->operation]++;
    return error_wrap(call_with_a_client(s3, &call, &request->status), "%s://%s", address->scheme,
                      address->host);
}

// Nothing else of a refusal is shown, as it may quote the request with its session token.
static struct pyro_error *explain(const struct s3 *s3, struct request *request)
{
    static const char *const remedies[][2] = {
        {"NoSuchBucket", "the bucket does not exist; create it, or correct --s3-bucket"},
        {"InvalidAccessKeyId", "the access key is unknown; check AWS_ACCESS_KEY_ID"},
        {"SignatureDoesNotMatch", "the secret key is wrong; check AWS_SECRET_ACCESS_KEY"},
        {"InvalidToken", "the session token is wrong; check AWS_SESSION_TOKEN"},
        {"ExpiredToken", "the session token has expired"},
        {"AccessDenied", "these keys need to get, put, delete and list objects there"},
        {"RequestTimeTooSkewed", "set this machine's clock"},
        {"PermanentRedirect", "the bucket is in another region; check --s3-region"},
        {"AuthorizationHeaderMalformed", "the bucket may be in another region; check --s3-region"},
        {"", "check --s3-endpoint, if that lasts"},
    };
    struct pyro_error *error =
        error_new(PYRO_ERROR_UNAVAILABLE, "%s://%s answered %d%s%.60s", s3->address.scheme,
                  s3->address.host, request->status, *request->code ? " " : "", request->code);
    for (size_t i = 0; i < ARRAY_LEN(remedies); i++)
        if (!strcmp(request->code, remedies[i][0]))
            return error_wrap(error_advise(error, "%s", remedies[i][1]), "%s", s3->address.name);
    return error_wrap(error, "%s", s3->address.name);
}

static struct pyro_error *attempt(struct s3 *s3, struct request *request)
{
    request->status = 0;
    request->code = "";
    TRY(error_wrap(send_once(s3, request), "%s", s3->address.name));
    if (request->status / 100 == 2)
        return NULL;
    request->code = xml_text(request->reply, "Code", &request->arena);
    return explain(s3, request);
}

static bool may_pass(struct s3 *s3, const struct request *request, const struct pyro_error *error)
{
    int status = request->status;
    if (!status)
        return pyro_error_code(error) == PYRO_ERROR_UNAVAILABLE;
    if (status == 403 || strstr(request->code, "Token"))
        return aws_credentials_doubt(&s3->credentials);
    return status >= 500 || status == 429 || status == 408 ||
           !strcmp(request->code, "RequestTimeout") || !strcmp(request->code, "OperationAborted");
}

static struct pyro_error *send_patiently(struct s3 *s3, struct request *request)
{
    int64_t began_ns = clock_monotonic_ns();
    for (int tries = 1;; tries++) {
        AUTO(error_release) struct pyro_error *error = attempt(s3, request);
        int64_t now_ns = clock_monotonic_ns(), most_ns = FIRST_PAUSE_NS << (tries - 1);
        if (!error || tries == MOST_ATTEMPTS || now_ns - began_ns >= PATIENCE_NS ||
            !may_pass(s3, request, error))
            return TAKE(error);
        // A random part keeps many nodes from coming back at once.
        int64_t pause_ns =
            most_ns / 2 + (int64_t)(hash_u64((uint64_t)now_ns) % (uint64_t)most_ns) / 2;
        usleep((useconds_t)(pause_ns / NS_PER_US));
    }
}

struct pyro_error *s3_get(struct s3 *s3, const char *key, uint64_t offset, size_t len,
                          struct buf *out)
{
    AUTO(request_deinit) struct request request = {S3_GET, key, .len = len, .reply = out};
    if (!(request.range =
              arena_printf(&request.arena, "bytes=%" PRIu64 "-%" PRIu64, offset, offset + len - 1)))
        return error_no_memory();
    AUTO(error_release) struct pyro_error *error = send_patiently(s3, &request);
    if (request.status == 404 && !strcmp(request.code, "NoSuchKey"))
        return error_new(ERROR_ABSENT, "the object is missing");
    if (request.status == 416) // it ends before the range
        out->len = 0;
    else if (!error && (out->len > len || (offset && request.status != 206)))
        return error_new(PYRO_ERROR_UNAVAILABLE, "%s: the server pays no heed to ranges",
                         s3_name(s3));
    return request.status == 416 ? NULL : TAKE(error);
}

struct pyro_error *s3_put(struct s3 *s3, const char *key, const void *data, size_t len)
{
    AUTO(buf_deinit) struct buf reply = {0};
    AUTO(request_deinit)
    struct request request = {S3_PUT, key, .body = data ?: "", .len = len, .reply = &reply};
    return send_patiently(s3, &request);
}

struct pyro_error *s3_delete(struct s3 *s3, const char *key)
{
    AUTO(buf_deinit) struct buf reply = {0};
    AUTO(request_deinit) struct request request = {S3_DELETE, key, .reply = &reply};
    AUTO(error_release) struct pyro_error *error = send_patiently(s3, &request);
    return strcmp(request.code, "NoSuchKey") ? TAKE(error) : NULL;
}

// `token` says where to go on, and gets the same for the next page, or "" after the last.
static struct pyro_error *list_page(struct s3 *s3, const char *folder, struct buf *token,
                                    struct arena *arena, text_list *keys)
{
    AUTO(buf_deinit) struct buf query = {0}, reply = {0};
    if (token->len) {
        buf_puts(&query, "continuation-token=");
        url_escape(&query, buf_str(token), "");
        buf_u8(&query, '&');
    }
    buf_puts(&query, "list-type=2&prefix=");
    url_escape(&query, s3->address.prefix, "");
    url_escape(&query, folder, "");
    buf_puts(&query, "%2F");
    AUTO(request_deinit)
    struct request request = {S3_LIST, .query = buf_str(&query), .reply = &reply};
    TRY(buf_error(&query) ?: send_patiently(s3, &request));
    token->len = 0;
    if (!strcmp(xml_text(&reply, "IsTruncated", arena), "true"))
        buf_puts(token, xml_text(&reply, "NextContinuationToken", arena));
    return error_wrap(xml_texts(&reply, "Key", arena, keys), "listing %s", s3_name(s3));
}

struct pyro_error *s3_list(struct s3 *s3, const char *folder,
                           struct pyro_error *(*visit)(void *context, const char *key),
                           void *context)
{
    AUTO(buf_deinit) struct buf token = {0};
    size_t prefix_len = strlen(s3->address.prefix);
    do {
        AUTO(arena_deinit) struct arena arena = {0};
        AUTO(vec_deinit) text_list keys = {0};
        TRY(list_page(s3, folder, &token, &arena, &keys));
        vec_each (key, &keys)
            if (!strncmp(*key, s3->address.prefix, prefix_len))
                TRY(visit(context, *key + prefix_len));
    } while (token.len);
    return buf_error(&token);
}
