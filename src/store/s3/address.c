#include "store/s3/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "net/url.h"
#include "store/s3/profile.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

static const char *given(const char *text)
{
    return text && *text ? text : NULL;
}

static bool is_name(const char *text)
{
    return *text && !text[strspn(text, NAME_CHARACTERS)];
}

static struct pyro_error *read_bucket(const char *text, struct arena *arena, const char **bucket,
                                      struct s3_address *out)
{
    char *rest = arena_strdup(arena, text + (strncmp(text, "s3://", 5) ? 0 : 5));
    if (!rest)
        return error_no_memory();
    *bucket = strsep(&rest, "/");
    if (!is_name(*bucket))
        return error_new(PYRO_ERROR_INVALID, "--s3-bucket takes NAME or NAME/PREFIX; a server's "
                                             "URL goes in --s3-endpoint");
    // Clients and proxies tidy the dots and doubled slashes of a path, which breaks its signature.
    AUTO(buf_deinit) struct buf prefix = {0};
    for (const char *part; (part = strsep(&rest, "/"));)
        if (!strcmp(part, ".") || !strcmp(part, ".."))
            return error_new(PYRO_ERROR_INVALID, "--s3-bucket: a prefix cannot hold \"%s\"", part);
        else if (*part)
            buf_printf(&prefix, "%s/", part);
    out->prefix = arena_strdup(arena, buf_str(&prefix));
    out->name = arena_printf(arena, "s3://%s%s%.*s", *bucket, prefix.len ? "/" : "",
                             (int)MAX(prefix.len, 1) - 1, buf_str(&prefix));
    return out->prefix && out->name ? buf_error(&prefix) : error_no_memory();
}

static struct pyro_error *read_endpoint(const char *text, struct arena *arena, bool *is_numeric,
                                        struct s3_address *out)
{
    struct url url;
    if (!url_parse(text, &url) || url.credentials || url.path[strspn(url.path, "/")])
        return error_new(PYRO_ERROR_INVALID, "--s3-endpoint takes a URL like https://host:port, "
                                             "with no user, bucket or path");
    out->scheme = url.is_tls ? "https" : "http";
    out->host = arena_copy(arena, url.authority, (size_t)(url.path - url.authority));
    *is_numeric = strchr(url.host, ':') || inet_pton(AF_INET, url.host, &(struct in_addr){0});
    return out->host ? NULL : error_no_memory();
}

struct pyro_error *s3_address_resolve(const struct s3_settings *settings, struct arena *arena,
                                      struct s3_address *out)
{
    const char *bucket = "";
    struct aws_profile profile;
    TRY(read_bucket(settings->bucket, arena, &bucket, out));
    TRY(aws_profile_read(arena, &profile));
    const char *region = given(settings->region) ?: aws_variable("AWS_REGION")
                             ?: aws_variable("AWS_DEFAULT_REGION") ?: profile.region ?: "us-east-1";
    if (!is_name(region))
        return error_new(PYRO_ERROR_INVALID, "--s3-region: \"%s\" is not a region's name", region);
    const char *endpoint = given(settings->endpoint) ?: aws_variable("AWS_ENDPOINT_URL_S3")
                               ?: aws_variable("AWS_ENDPOINT_URL") ?: profile.endpoint;
    const char *of_aws = arena_printf(arena, "https://s3.%s.%s", region, aws_domain(region));
    if (!of_aws || !(out->region = arena_strdup(arena, region)))
        return error_no_memory();
    bool is_numeric = false;
    TRY(read_endpoint(endpoint ?: of_aws, arena, &is_numeric, out));

    // AWS's certificate does not cover a name with dots.
    const char *style = given(settings->style)
                            ?: endpoint || strchr(bucket, '.') ? "path"
                                                               : "virtual";
    bool is_virtual = !strcmp(style, "virtual");
    if (!is_virtual && strcmp(style, "path") != 0)
        return error_new(PYRO_ERROR_INVALID, "--s3-style is path or virtual, not \"%s\"", style);
    if (is_virtual && is_numeric)
        return error_new(PYRO_ERROR_INVALID, "--s3-style virtual needs a name in --s3-endpoint");
    if (is_virtual)
        out->host = arena_printf(arena, "%s.%s", bucket, out->host);
    out->bucket_path = is_virtual ? "" : arena_printf(arena, "/%s", bucket);
    return out->host && out->bucket_path ? NULL : error_no_memory();
}
