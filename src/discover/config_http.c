// The options of an HTTP client, which jobs and discovery have in common.
#include <errno.h>
#include <string.h>

#include "discover/config_reader.h"
#include "net/url.h"

static struct pyro_error *check_file(const struct yaml_node *map, const char *key, const char *path)
{
    if (path && access(path, R_OK))
        return yaml_fault(place_of_key(map, key), "%s: %s: %s", key, path, strerror(errno));
    return NULL;
}

static struct pyro_error *check_secret(const struct yaml_node *map, struct secret secret,
                                       const char *key, const char *file_key)
{
    if (secret.text && secret.file)
        return yaml_fault(place_of_key(map, key), "give %s or %s, not both", key, file_key);
    return check_file(map, file_key, secret.file);
}

static struct pyro_error *read_basic_auth(const struct config_reader *reader,
                                          const struct yaml_node *map, struct http_options *http)
{
    const struct field fields[] = {{"username", FIELD_NAME, &http->user},
                                   {"password", FIELD_TEXT, &http->secret.text},
                                   {"password-file", FIELD_PATH, &http->secret.file},
                                   {0}};
    TRY(read_exactly(reader, map, "basic-auth", fields));
    if (!http->user)
        return yaml_fault(map, "basic-auth needs a username");
    return check_secret(map, http->secret, "password", "password-file");
}

static struct pyro_error *read_authorization(const struct config_reader *reader,
                                             const struct yaml_node *map, struct http_options *http)
{
    http->auth_type = "Bearer";
    const struct field fields[] = {{"type", FIELD_NAME, &http->auth_type},
                                   {"credentials", FIELD_NAME, &http->secret.text},
                                   {"credentials-file", FIELD_PATH, &http->secret.file},
                                   {0}};
    TRY(read_exactly(reader, map, "authorization", fields));
    if (!http->secret.text && !http->secret.file)
        return yaml_fault(map, "authorization needs credentials or credentials-file");
    return check_secret(map, http->secret, "credentials", "credentials-file");
}

static bool is_host_name(const char *name)
{
    AUTO(buf_deinit) struct buf text = {0};
    buf_printf(&text, "https://%s", name);
    struct url url;
    return url_parse(buf_str(&text), &url) && !strcmp(url.host, name);
}

static struct pyro_error *read_tls(const struct config_reader *reader, const struct yaml_node *map,
                                   struct http_options *http)
{
    const struct field fields[] = {{"ca-file", FIELD_PATH, &http->ca_file},
                                   {"cert-file", FIELD_PATH, &http->cert_file},
                                   {"key-file", FIELD_PATH, &http->key_file},
                                   {"server-name", FIELD_NAME, &http->server_name},
                                   {"insecure-skip-verify", FIELD_BOOL, &http->skips_verification},
                                   {0}};
    TRY(read_exactly(reader, map, "tls-config", fields));
    if (!http->cert_file != !http->key_file)
        return yaml_fault(map, "cert-file and key-file go together");
    if (http->server_name && !is_host_name(http->server_name))
        return yaml_fault(place_of_key(map, "server-name"), "server-name must be a host's name");
    TRY(check_file(map, "ca-file", http->ca_file));
    TRY(check_file(map, "cert-file", http->cert_file));
    return check_file(map, "key-file", http->key_file);
}

// libcurl would quote a URL that it cannot read, password and all, in the log and in /targets.
static struct pyro_error *check_proxy(const struct yaml_node *node, const char *text)
{
    static const char *const schemes[] = {"http://", "https://", "socks5://", "socks5h://"};
    for (size_t i = 0; i < ARRAY_LEN(schemes); i++) {
        if (strncmp(text, schemes[i], strlen(schemes[i])) != 0)
            continue;
        AUTO(buf_deinit) struct buf as_http = {0};
        buf_printf(&as_http, "http://%s", text + strlen(schemes[i]));
        struct url url;
        if (url_parse(buf_str(&as_http), &url) && strchr(text, '@') == strrchr(text, '@'))
            return NULL;
        return yaml_fault(node, "proxy-url must be like http://user:password@host:port, with any "
                                "/ ? # or @ of the password percent-encoded");
    }
    return yaml_fault(node, "proxy-url must begin with http://, https:// or socks5://");
}

struct pyro_error *read_with_http(const struct config_reader *reader, const struct yaml_node *map,
                                  const char *what, const struct field *fields,
                                  struct http_options *http)
{
    *http = (struct http_options){.follows_redirects = true};
    const struct yaml_node *basic = NULL, *authorization = NULL, *tls = NULL;
    const struct field more[] = {{"basic-auth", FIELD_MAP, &basic},
                                 {"authorization", FIELD_MAP, &authorization},
                                 {"bearer-token", FIELD_NAME, &http->secret.text},
                                 {"bearer-token-file", FIELD_PATH, &http->secret.file},
                                 {"oauth2", FIELD_UNSUPPORTED, NULL},
                                 {"tls-config", FIELD_MAP, &tls},
                                 {"proxy-url", FIELD_NAME, &http->proxy_url},
                                 {"follow-redirects", FIELD_BOOL, &http->follows_redirects},
                                 {0}};
    TRY(read_leniently(reader, map, what, fields, more));
    bool has_bearer = http->secret.text || http->secret.file;
    if (!has_bearer && place_of_key(map, "bearer-token") != map) // as an unset variable leaves it
        return yaml_fault(place_of_key(map, "bearer-token"), "bearer-token is empty");
    if (has_bearer + !!basic + !!authorization > 1)
        return yaml_fault(map, "give only one of basic-auth, authorization and bearer-token");
    if (has_bearer) {
        http->auth_type = "Bearer";
        TRY(check_secret(map, http->secret, "bearer-token", "bearer-token-file"));
    }
    TRY(basic ? read_basic_auth(reader, basic, http) : NULL);
    TRY(authorization ? read_authorization(reader, authorization, http) : NULL);
    TRY(http->proxy_url ? check_proxy(place_of_key(map, "proxy-url"), http->proxy_url) : NULL);
    return tls ? read_tls(reader, tls, http) : NULL;
}
