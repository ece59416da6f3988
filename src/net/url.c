#include "net/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool is_host_name(const char *host)
{
    for (const unsigned char *c = (const unsigned char *)host; *c; c++)
        if (*c < 0x80 && !isalnum(*c) && !strchr(".-_", *c))
            return false;
    return *host;
}

// Returns what follows the host, or NULL.
static const char *read_host(struct url *url)
{
    bool is_v6 = *url->authority == '[';
    const char *host = url->authority + is_v6;
    size_t len = strcspn(host, is_v6 ? "]/" : ":/");
    if (len >= sizeof url->host || (is_v6 && host[len] != ']'))
        return NULL;
    memcpy(url->host, host, len);
    struct in6_addr address;
    bool is_valid = is_v6 ? inet_pton(AF_INET6, url->host, &address) : is_host_name(url->host);
    return is_valid ? host + len + is_v6 : NULL;
}

static bool read_port(const char *text, struct url *url)
{
    url->port = url->is_tls ? 443 : 80;
    if (text == url->path)
        return true;
    if (*text != ':' || text + 1 + strspn(text + 1, "0123456789") != url->path)
        return false;
    unsigned long port = strtoul(text + 1, NULL, 10);
    url->port = (uint16_t)port;
    return port && port <= UINT16_MAX;
}

bool url_parse(const char *text, struct url *out)
{
    *out = (struct url){.is_tls = !strncasecmp(text, "https://", 8)};
    if (!out->is_tls && strncasecmp(text, "http://", 7) != 0)
        return false;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c <= ' ' || *c == 0x7f || *c == '?' || *c == '#')
            return false;
    const char *start = text + (out->is_tls ? 8 : 7);
    out->path = strchrnul(start, '/');
    // In a path, that is far more likely the end of a password with a slash in it.
    if (strchr(out->path, '@'))
        return false;
    const char *at_sign = strrchr(start, '@');
    out->credentials = at_sign ? start : NULL;
    out->authority = at_sign ? at_sign + 1 : start;
    const char *rest = read_host(out);
    return rest && read_port(rest, out);
}

bool url_is_local(const struct url *url)
{
    struct in_addr v4;
    if (inet_pton(AF_INET, url->host, &v4))
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return !strcasecmp(url->host, "localhost") || !strcmp(url->host, "::1");
}

struct pyro_error *http_base_url(const char *address, struct buf *url, struct buf *shown)
{
    AUTO(buf_deinit) struct buf full = {0};
    bool has_scheme = strstr(address, "://");
    buf_printf(&full, "%s%s%s", has_scheme ? "" : "http://", *address == ':' ? "localhost" : "",
               address);
    while (full.len && full.data[full.len - 1] == '/')
        full.len--;
    const char *text = buf_str(&full);
    TRY(buf_error(&full));
    struct url parts;
    if (!url_parse(text, &parts)) {
        // Both what comes before an "@" and what follows a "?" may be secret.
        const char *at_sign = strrchr(address, '@'), *harmless = at_sign ? at_sign + 1 : address;
        size_t len = strcspn(harmless, "?");
        return error_new(PYRO_ERROR_INVALID,
                         "\"%.*s%s\" is not an HTTP address; write it like http://localhost:4040",
                         (int)len, harmless, harmless[len] ? "?..." : "");
    }
    buf_puts(url, text);
    buf_printf(shown, "%s://%s", parts.is_tls ? "https" : "http", parts.authority);
    return url->failed || shown->failed ? error_no_memory() : NULL;
}

void url_escape(struct buf *out, const char *text, const char *kept)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if ((*c < 0x80 && isalnum(*c)) || strchr("-._~", *c) || strchr(kept, *c))
            buf_u8(out, *c);
        else
            buf_printf(out, "%%%02X", *c);
    }
}
