#include "agent/remote.h"

#include <string.h>
#include <strings.h>

#include "agent/push_request.h"
#include "base/base64.h"
#include "net/http_client.h"

static bool is_set(const char *text)
{
    return text && *text;
}

static struct pyro_error *add_header(struct remote *remote, const char *name, const char *value)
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

static struct pyro_error *add_line(struct remote *remote, const char *line)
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
    return add_header(remote, name, value);
}

static struct pyro_error *add_authorization(struct remote *remote,
                                            const struct remote_options *options)
{
    bool is_basic = is_set(options->user) || is_set(options->password);
    if (is_basic && is_set(options->auth_token))
        return error_new(PYRO_ERROR_INVALID,
                         "there is both an auth token and basic authentication; give only one");
    AUTO(buf_deinit) struct buf value = {0};
    AUTO(buf_deinit) struct buf pair = {0};
    if (is_basic) {
        buf_printf(&pair, "%s:%s", options->user ?: "", options->password ?: "");
        buf_puts(&value, "Basic ");
        base64_encode(pair.data, pair.len, &value);
    } else if (is_set(options->auth_token)) {
        buf_printf(&value, "Bearer %s", options->auth_token);
    }
    const char *text = buf_str(&value);
    if (pair.failed || value.failed)
        return error_no_memory();
    return *text ? add_header(remote, "Authorization", text) : NULL;
}

struct pyro_error *remote_init(struct remote *remote, const struct remote_options *options)
{
    AUTO(buf_deinit) struct buf url = {0};
    AUTO(buf_deinit) struct buf shown = {0};
    TRY(http_base_url(options->address, &url, &shown));
    remote->shown_url = arena_strdup(&remote->text, buf_str(&shown));
    remote->push_url = arena_printf(&remote->text, "%s" PUSH_PATH, buf_str(&url));

    TRY(add_header(remote, "Content-Type", "application/proto"));
    TRY(add_authorization(remote, options));
    if (is_set(options->tenant_id))
        TRY(add_header(remote, "X-Scope-OrgID", options->tenant_id));
    for (size_t i = 0; i < options->header_count; i++)
        TRY(add_line(remote, options->headers[i]));
    bool ok = vec_push(&remote->headers, NULL) && remote->shown_url && remote->push_url;
    return ok ? NULL : error_no_memory();
}

void remote_deinit(struct remote *remote)
{
    vec_deinit(&remote->headers);
    arena_deinit(&remote->text);
}
