// A job's HTTP options, as libcurl takes them.
#include <string.h>

#include "base/base64.h"
#include "base/clock.h"
#include "discover/fetcher.h"
#include "format/secret_file.h"
#include "net/http_client.h"

static struct pyro_error *add_line(struct curl_slist **list, struct buf *line)
{
    struct curl_slist *longer = curl.slist_append(*list, buf_str(line));
    if (!longer)
        return error_no_memory();
    *list = longer;
    return buf_error(line);
}

static struct pyro_error *append_secret(struct secret secret, struct buf *out)
{
    if (secret.file)
        return secret_file_read(secret.file, out);
    buf_puts(out, secret.text ?: "");
    return buf_error(out);
}

// libcurl leaves this header out when it is redirected to another host.
static struct pyro_error *add_authorization(struct fetch *fetch, const struct http_options *http)
{
    AUTO(buf_deinit) struct buf line = {0}, pair = {0};
    buf_printf(&line, "Authorization: %s ", http->user ? "Basic" : http->auth_type);
    if (http->user) {
        buf_printf(&pair, "%s:", http->user);
        TRY(append_secret(http->secret, &pair));
        base64_encode(pair.data, pair.len, &line);
    } else {
        TRY(append_secret(http->secret, &line));
    }
    if (strpbrk(buf_str(&line), "\r\n"))
        return error_new(PYRO_ERROR_INVALID, "the token is more than one line");
    return add_line(&fetch->headers, &line);
}

// libcurl checks a certificate against the URL's host. So the URL gets the name that is expected,
// and the connection and the Host header keep the real address.
static struct pyro_error *set_url_with_name(struct fetch *fetch, const char *url, const char *name)
{
    const char *authority = url + strlen("https://"), *path = authority + strcspn(authority, "/?");
    int len = (int)(path - authority);
    bool has_port = path[-1] != ']' && memchr(authority, ':', len);
    AUTO(buf_deinit) struct buf renamed = {0}, route = {0}, host = {0};
    buf_printf(&renamed, "https://%s%s", name, path);
    buf_printf(&route, "%s:443:%.*s%s", name, len, authority, has_port ? "" : ":443");
    buf_printf(&host, "Host: %.*s", len, authority);
    TRY(add_line(&fetch->connect_to, &route));
    TRY(add_line(&fetch->headers, &host));
    curl.easy_setopt(fetch->easy, CURLOPT_CONNECT_TO, fetch->connect_to);
    return curl.easy_setopt(fetch->easy, CURLOPT_URL, buf_str(&renamed)) ? error_no_memory()
                                                                         : buf_error(&renamed);
}

static void set_tls(CURL *easy, const struct http_options *http)
{
    curl_trust(easy, http->ca_file);
    curl.easy_setopt(easy, CURLOPT_SSLCERT, http->cert_file);
    curl.easy_setopt(easy, CURLOPT_SSLKEY, http->key_file);
    curl.easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, http->skips_verification ? 0L : 1L);
    curl.easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, http->skips_verification ? 0L : 2L);
#if LIBCURL_VERSION_NUM >= 0x075700
    curl.easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, 60L); // the file may rotate
#endif
}

static void set_transport(CURL *easy, const struct fetch_request *request)
{
    curl.easy_setopt(easy, CURLOPT_USERAGENT, HTTP_USER_AGENT);
    curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl.easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl.easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(request->timeout_ns / NS_PER_MS));
    curl.easy_setopt(easy, CURLOPT_FOLLOWLOCATION, (long)request->http->follows_redirects);
    curl.easy_setopt(easy, CURLOPT_MAXREDIRS, 8L);
    // The proxy variables are for reaching the internet, and targets are seldom there.
    curl.easy_setopt(easy, CURLOPT_PROXY, request->http->proxy_url ?: "");
    curl.easy_setopt(easy, CURLOPT_NOPROXY, "");
#if LIBCURL_VERSION_NUM >= 0x075700
    curl.easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); // or giving up would wait for a name's lookup
    if (!curl.easy_setopt(easy, CURLOPT_REDIR_PROTOCOLS_STR, "http,https"))
        return;
#endif
    // CURLOPT_REDIR_PROTOCOLS, whose name newer headers warn of, for an older library.
    curl.easy_setopt(easy, CURLOPTTYPE_LONG + 182, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
}

struct pyro_error *fetch_apply_options(struct fetch *fetch)
{
    const struct fetch_request *request = &fetch->request;
    const struct http_options *http = request->http;
    if (http->server_name && !strncasecmp(request->url, "https://", strlen("https://")))
        TRY(set_url_with_name(fetch, request->url, http->server_name));
    else if (curl.easy_setopt(fetch->easy, CURLOPT_URL, request->url))
        return error_no_memory();
    TRY(http->user || http->auth_type ? add_authorization(fetch, http) : NULL);
    curl.easy_setopt(fetch->easy, CURLOPT_HTTPHEADER, fetch->headers);
    set_tls(fetch->easy, http);
    set_transport(fetch->easy, request);
    return NULL;
}
