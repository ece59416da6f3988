#include "server/browser.h"

#include <string.h>
#include <strings.h>

bool browser_is_cross_origin(const struct http_request *request, const char *public_origin)
{
    // Other clients send none of these headers.
    const char *destination = http_header(request, "sec-fetch-dest");
    if (destination && !strcmp(destination, "document") && !strcmp(request->method, "GET"))
        return false;
    const char *site = http_header(request, "sec-fetch-site");
    if (site)
        return strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
    const char *origin = http_header(request, "origin"), *host = http_header(request, "host");
    if (!origin || (public_origin && !strcasecmp(origin, public_origin)))
        return false;
    const char *separator = strstr(origin, "://");
    return !separator || !host || strcasecmp(separator + 3, host) != 0;
}

// Addresses and the names under "localhost" are never looked up, so no site can own them.
static bool is_beyond_dns(const char *name, size_t len)
{
    static const char local[] = ".localhost";
    size_t tail = MIN(len, strlen(local));
    if (*name == '[' || strspn(name, "0123456789.") == len)
        return true;
    return tail >= strlen("localhost") &&
           !strncasecmp(name + len - tail, local + strlen(local) - tail, tail);
}

bool browser_has_foreign_host(const struct http_request *request, struct host_names ours)
{
    // A browser's POST always has an Origin. So agents may call us by any name.
    const char *host = http_header(request, "host");
    if (!host || (!strcmp(request->method, "POST") && !http_header(request, "origin")))
        return false;
    size_t len = strcspn(host, ":");
    for (size_t i = 0; i < ours.len; i++)
        if (strcspn(ours.items[i], ":") == len && !strncasecmp(host, ours.items[i], len))
            return false;
    return !is_beyond_dns(host, len);
}
