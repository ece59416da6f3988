#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "format/gzip.h"
#include "net/grpc.h"

// Decodes in place. A stray "%" stands for itself, since old clients send labels unescaped.
static struct pyro_error *decode_param(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++, out++) {
        if (*in == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2])) {
            *out = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
            if (!*out)
                return error_new(PYRO_ERROR_INVALID, "the query holds a NUL (%%00); remove it");
            in += 2;
        } else {
            *out = *in == '+' ? ' ' : *in;
        }
    }
    *out = '\0';
    return NULL;
}

// A client that takes us for a proxy sends "http://host/path".
static const char *skip_authority(const char *target)
{
    const char *separator = *target == '/' ? NULL : strstr(target, "://");
    return separator ? separator + 3 + strcspn(separator + 3, "/?") : target;
}

struct pyro_error *http_request_set_target(struct http_request *request, const char *target)
{
    char *rest = arena_strdup(&request->strings, skip_authority(target));
    if (!rest)
        return error_no_memory();
    const char *path = strsep(&rest, "?");
    request->path = *path ? path : "/";
    if (!(request->query = arena_strdup(&request->strings, rest ? rest : "")))
        return error_no_memory();
    for (char *value; (value = strsep(&rest, "&"));) {
        char *name = strsep(&value, "=");
        if (!value)
            continue;
        TRY(decode_param(name));
        TRY(decode_param(value));
        if (!vec_push(&request->params, (struct http_field){name, value}))
            return error_no_memory();
    }
    return NULL;
}

void http_request_deinit(struct http_request *request)
{
    vec_deinit(&request->params);
    vec_deinit(&request->headers);
    buf_deinit(&request->body);
    arena_deinit(&request->strings);
    *request = (struct http_request){0};
}

const char *http_header(const struct http_request *request, const char *name)
{
    vec_each (header, &request->headers)
        if (!strcasecmp(header->name, name))
            return header->value;
    return NULL;
}

bool http_is_head(const struct http_request *request)
{
    return request->method && !strcmp(request->method, "HEAD");
}

const char *http_param(const struct http_request *request, const char *name, const char *fallback)
{
    vec_each (param, &request->params)
        if (!strcmp(param->name, name))
            return *param->value ? param->value : fallback;
    return fallback;
}

bool http_has_type(const struct http_request *request, const char *media_type)
{
    const char *type = http_header(request, "content-type");
    size_t len = strlen(media_type);
    return type && strcspn(type, "; \t") == len && !strncasecmp(type, media_type, len);
}

// Reads a bare or quoted value, and returns what follows it.
static const char *read_attribute_value(const char *at, const char **text, size_t *len)
{
    if (*at != '"') {
        *text = at;
        *len = strcspn(at, ";, \t");
        return at + *len;
    }
    *text = ++at;
    while (*at && *at != '"')
        at += *at == '\\' && at[1] ? 2 : 1;
    *len = (size_t)(at - *text);
    return at;
}

bool http_attribute(const char *value, const char *name, const char **text, size_t *len)
{
    for (const char *at = value; at && (at = strchr(at, ';'));) {
        const char *key = at + strspn(at, "; \t");
        size_t key_len = strcspn(key, "=;");
        at = key + key_len;
        if (*at != '=')
            continue;
        at = read_attribute_value(at + 1, text, len);
        if (key_len == strlen(name) && !strncasecmp(key, name, key_len))
            return true;
    }
    return false;
}

bool http_accepts_gzip(const char *accepted)
{
    const char *gzip = accepted ? strcasestr(accepted, "gzip") : NULL;
    if (!gzip)
        return false;
    const char *weight;
    size_t len;
    if (!http_attribute(gzip, "q", &weight, &len) || weight > strchrnul(gzip, ','))
        return true;
    return strtod(weight, NULL) > 0;
}

struct pyro_error *http_decode_body(struct http_request *request, size_t limit)
{
    if (grpc_is_call(request))
        return grpc_unwrap(request, limit);
    const char *encoding = http_header(request, "content-encoding");
    if (!encoding || !*encoding || !strcasecmp(encoding, "identity") || !request->body.len) {
        if (request->body.len > limit)
            return error_new(PYRO_ERROR_LIMIT, "the body is over the limit of %zu bytes", limit);
        return NULL;
    }
    if (strcasecmp(encoding, "gzip") != 0 && strcasecmp(encoding, "x-gzip") != 0)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "Content-Encoding \"%s\" is not supported; use gzip or none", encoding);
    AUTO(buf_deinit) struct buf encoded = request->body;
    request->body = (struct buf){0};
    return error_wrap(gzip_decompress(encoded.data, encoded.len, limit, &request->body),
                      "decoding the body");
}
