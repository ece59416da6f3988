// The http:// and https:// addresses of servers.
#pragma once

#include "base/buf.h"

/** Its pointers point into the text that was parsed. */
struct url {
    bool is_tls;
    const char *credentials; // "user:password", which ends just before the authority; or NULL
    const char *authority;   // "host:port" as written, which ends at the path
    const char *path;        // "" or from its slash on
    char host[256];          // an IPv6 address comes without its brackets
    uint16_t port;
};

/** False for any other scheme, and for a URL with a query or a fragment. */
bool url_parse(const char *text, struct url *out);

/** Whether the host is "localhost" or a loopback address. */
bool url_is_local(const struct url *url);

/**
 * Checks a server's address and appends it as a URL with no slash at the end. Without a scheme it
 * gets "http://". `shown` gets the same without any user name and password, for messages.
 */
struct pyro_error *http_base_url(const char *address, struct buf *url, struct buf *shown);

/** Appends text, with %XX for each byte but letters, digits, "-._~" and those in `kept`. */
void url_escape(struct buf *out, const char *text, const char *kept);
