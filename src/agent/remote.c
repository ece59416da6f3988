#include "agent/remote.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "agent/push_request.h"
#include "base/base64.h"
#include "net/curl_library.h"

enum {
    LONGEST_REPLY = 1 << 20,
    SHORTEST_SECRET = 4 // anything shorter would be found in most replies
};

static bool is_set(const char *text)
{
    return text && *text;
}

static struct pyro_error *add_secret(struct remote_server *remote, const char *secret, size_t len)
{
    if (len < SHORTEST_SECRET)
        return NULL;
    const char *copy = arena_copy(&remote->text, secret, len);
    return copy && vec_push(&remote->secrets, copy) ? NULL : error_no_memory();
}

// Of a value such as "Bearer abc", the last word is the secret.
static struct pyro_error *add_secret_value(struct remote_server *remote, const char *value)
{
    const char *space = strrchr(value, ' '), *word = space && space[1] ? space + 1 : value;
    return add_secret(remote, word, strlen(word));
}

static struct pyro_error *add_header(struct remote_server *remote, const char *name,
                                     const char *value)
{
    for (const char *c = value; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\t') || *c == 0x7f)
            return error_new(PYRO_ERROR_INVALID,
                             "the value for the header %s has a line break or another control "
                             "character in it; remove that",
                             name);
    size_t len = strlen(name);
    vec_each (line, &remote->headers)
        if (!strncasecmp(*line, name, len) && (*line)[len] == ':')
            return error_new(PYRO_ERROR_INVALID,
                             "two options set the header %s; give only one of them", name);
    const char *line = arena_printf(&remote->text, "%s: %s", name, value);
    return line && vec_push(&remote->headers, line) ? NULL : error_no_memory();
}

static struct pyro_error *add_line(struct remote_server *remote, const char *line)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~";
    line += strspn(line, " ");
    size_t len = strspn(line, allowed);
    const char *value = line[len] == ':' ? line + len + 1 + strspn(line + len + 1, " \t") : "";
    if (!len || !*value)
        return error_new(PYRO_ERROR_INVALID, "a header is not of the form \"Name: value\"");
    const char *name = arena_copy(&remote->text, line, len);
    if (!name)
        return error_no_memory();
    if (!strcasecmp(name, "Content-Length") || !strcasecmp(name, "Transfer-Encoding"))
        return error_new(PYRO_ERROR_INVALID, "the header %s cannot be set; remove it", name);
    TRY(add_secret_value(remote, value));
    return add_header(remote, name, value);
}

static void append_unescaped(struct buf *out, const char *text, const char *end)
{
    for (; text < end; text++) {
        bool is_escape = *text == '%' && end - text > 2 && isxdigit((unsigned char)text[1]) &&
                         isxdigit((unsigned char)text[2]);
        buf_u8(out, (uint8_t)(is_escape ? strtol((char[]){text[1], text[2], 0}, NULL, 16) : *text));
        text += is_escape ? 2 : 0;
    }
}

// Appends "user:password", from the options or else from the address, if there are any.
static void find_credentials(const struct remote_options *options, const struct url *url,
                             struct buf *out)
{
    if (is_set(options->user) || is_set(options->password)) {
        buf_printf(out, "%s:%s", options->user ?: "", options->password ?: "");
    } else if (url->credentials && !is_set(options->auth_token)) {
        append_unescaped(out, url->credentials, url->authority - 1);
        if (!strchr(buf_str(out), ':'))
            buf_u8(out, ':');
    }
}

static struct pyro_error *add_authorization(struct remote_server *remote,
                                            const struct remote_options *options,
                                            const struct url *url)
{
    AUTO(buf_deinit) struct buf value = {0};
    AUTO(buf_deinit) struct buf pair = {0};
    find_credentials(options, url, &pair);
    if (pair.len && is_set(options->auth_token))
        return error_new(PYRO_ERROR_INVALID,
                         "there is both an auth token and basic authentication; give only one");
    if (pair.len) {
        buf_puts(&value, "Basic ");
        base64_encode(pair.data, pair.len, &value);
    } else if (is_set(options->auth_token)) {
        buf_printf(&value, "Bearer %s", options->auth_token);
    }
    const char *text = buf_str(&value), *colon = strchr(buf_str(&pair), ':');
    if (pair.failed || value.failed)
        return error_no_memory();
    if (colon)
        TRY(add_secret(remote, colon + 1, strlen(colon + 1)));
    TRY(add_secret_value(remote, text));
    return *text ? add_header(remote, "Authorization", text) : NULL;
}

static struct pyro_error *add_headers(struct remote_server *remote,
                                      const struct remote_options *options, const struct url *url)
{
    TRY(add_header(remote, "Content-Type", "application/proto"));
    TRY(add_authorization(remote, options, url));
    if (is_set(options->tenant_id))
        TRY(add_header(remote, "X-Scope-OrgID", options->tenant_id));
    for (size_t i = 0; i < options->header_count; i++)
        TRY(add_line(remote, options->headers[i]));
    return vec_push(&remote->headers, NULL) ? NULL : error_no_memory();
}

// The whole path is kept, as a daemon changes its working folder.
static struct pyro_error *set_ca_file(struct remote_server *remote, const char *path)
{
    AUTO_FREE char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
    if (access(path, R_OK))
        return error_errno(errno, "reading the CA file %s", path);
    remote->ca_file = arena_printf(&remote->text, "%s%s%s", folder ?: "", folder ? "/" : "", path);
    return remote->ca_file ? NULL : error_no_memory();
}

struct pyro_error *remote_server_init(struct remote_server *remote,
                                      const struct remote_options *options)
{
    AUTO(buf_deinit) struct buf full = {0};
    AUTO(buf_deinit) struct buf shown = {0};
    TRY(http_base_url(options->address, &full, &shown));
    remote->shown_url = arena_strdup(&remote->text, buf_str(&shown));
    struct url url;
    if (!remote->shown_url || shown.failed || !url_parse(buf_str(&full), &url))
        return error_no_memory();
    TRY(add_headers(remote, options, &url));
    if (is_set(options->ca_file))
        TRY(set_ca_file(remote, options->ca_file));
    remote->is_plain = plain_client_suits(remote->shown_url);
    return remote->is_plain ? NULL
                            : error_wrap(curl_library_load(), "uploading with TLS or a proxy");
}

void remote_server_deinit(struct remote_server *remote)
{
    vec_deinit(&remote->headers);
    vec_deinit(&remote->secrets);
    arena_deinit(&remote->text);
}

// Servers quote the credentials that they refuse.
static void hide_secrets(const struct remote_server *remote, struct buf *reply)
{
    vec_each (secret, &remote->secrets) {
        size_t len = strlen(*secret);
        for (uint8_t *at = reply->data;
             at && (at = memmem(at, reply->len - (size_t)(at - reply->data), *secret, len));
             at += len)
            memset(at, '*', len);
    }
}

struct pyro_error *remote_post(const struct remote_server *remote, struct remote_link *link,
                               const struct remote_request *request, struct buf *reply, int *status)
{
    AUTO(buf_deinit) struct buf url = {0};
    buf_printf(&url, "%s%s", remote->shown_url, request->path);
    struct http_call call = {
        .url = buf_str(&url),
        .headers = remote->headers.items,
        .body = request->body->data ?: (const uint8_t *)"",
        .body_len = request->body->len,
        .ca_file = remote->ca_file,
        .timeout_ns = request->timeout_ns,
        .cancel = request->cancel,
        .reply = reply,
        .reply_limit = request->reply_limit ?: LONGEST_REPLY,
        .reply_head = request->reply_head,
    };
    TRY(buf_error(&url));
    if (!remote->is_plain && !link->full)
        TRY(http_client_create(&link->full));
    TRY(remote->is_plain ? plain_client_post(&link->plain, &call, status)
                         : http_client_call(link->full, &call, status));
    if (*status / 100 == 2)
        return NULL;
    hide_secrets(remote, reply);
    bool passing = *status == 408 || *status == 429 || (*status >= 500 && *status != 501);
    bool denied = *status == 401 || *status == 403;
    return error_new(passing  ? PYRO_ERROR_UNAVAILABLE
                     : denied ? PYRO_ERROR_PERMISSION
                              : PYRO_ERROR_INVALID,
                     "status %d%s%.200s", *status, reply->len ? ": " : "", buf_str(reply));
}

struct pyro_error *remote_push(const struct remote_server *remote, struct remote_link *link,
                               const struct buf *body, int64_t timeout_ns,
                               const atomic_bool *cancel, int *status)
{
    AUTO(buf_deinit) struct buf reply = {0};
    struct remote_request request = {PUSH_PATH, body, timeout_ns, cancel};
    return remote_post(remote, link, &request, &reply, status);
}

void remote_link_deinit(struct remote_link *link)
{
    plain_client_deinit(&link->plain);
    http_client_destroy(TAKE(link->full));
}
