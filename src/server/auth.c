#include "server/auth.h"

#include <string.h>
#include <strings.h>

#include "base/base64.h"
#include "store/tenant_name.h"

#define TENANT_HEADER "X-Scope-OrgID"

void auth_deinit(struct auth *auth)
{
    vec_deinit(&auth->credentials);
}

// Its time depends on the guess's length alone, so it tells nothing of how much was right.
static bool is_secret(const char *secret, const struct buf *guess)
{
    size_t len = strlen(secret);
    volatile size_t difference = len ^ guess->len;
    for (size_t i = 0; i < guess->len; i++)
        difference |= (uint8_t)secret[i % len] ^ guess->data[i];
    return !difference;
}

static const char *after_scheme(const char *header, const char *scheme)
{
    size_t len = strlen(scheme);
    if (strncasecmp(header, scheme, len) != 0 || header[len] != ' ')
        return NULL;
    return header + len + strspn(header + len, " ");
}

static const struct credential *find_credential(const struct auth *auth, const char *header)
{
    const char *basic = after_scheme(header, "Basic"), *token = after_scheme(header, "Bearer");
    AUTO(buf_deinit) struct buf guess = {0};
    if (token)
        buf_puts(&guess, token);
    else if (!basic || !base64_decode(basic, &guess))
        return NULL;
    if (guess.failed)
        return NULL;

    // A browser can only ask for a user and a password, so a token also passes as a password.
    const uint8_t *colon = basic && guess.len ? memchr(guess.data, ':', guess.len) : NULL;
    struct buf as_token = guess;
    if (basic)
        as_token =
            colon ? (struct buf){(uint8_t *)colon + 1, guess.len - (size_t)(colon + 1 - guess.data)}
                  : (struct buf){0};

    const struct credential *found = NULL;
    vec_each (known, &auth->credentials)
        if (known->is_basic ? basic && is_secret(known->secret, &guess)
                            : is_secret(known->secret, &as_token))
            found = found && found->is_basic ? found : known;
    return found;
}

static bool refuse_stranger(bool tried, struct http_response *response)
{
    http_fail(response, 401,
              tried ? "the token, or the user name or password, is wrong"
                    : "this server needs a bearer token, or a user name and password");
    http_add_header(response, "WWW-Authenticate", "Basic realm=\"Pyrometer\", charset=\"UTF-8\"");
    return false;
}

static struct pyro_error *named_tenant(const struct http_request *request, const char **out)
{
    vec_each (header, &request->headers) {
        if (strcasecmp(header->name, TENANT_HEADER) != 0 || !*header->value)
            continue;
        if (*out && strcmp(*out, header->value) != 0)
            return error_new(PYRO_ERROR_INVALID, "it is given twice, with two values");
        *out = header->value;
    }
    return *out ? tenant_name_check(*out) : NULL;
}

static bool pick_tenant(const struct auth *auth, const char *bound, struct http_request *request,
                        struct http_response *response)
{
    const char *named = NULL;
    struct pyro_error *error = auth->single_tenant ? NULL : named_tenant(request, &named);
    if (error) {
        http_fail_with(response, error_wrap(error, TENANT_HEADER));
        return false;
    }
    if (bound && named && strcmp(bound, named) != 0) {
        http_fail(response, 403, "these credentials are for the tenant \"%s\", not \"%s\"", bound,
                  named);
        return false;
    }
    request->tenant = bound ? bound : named ? named : DEFAULT_TENANT;
    return true;
}

static const char *verb_of(enum right right)
{
    return right == RIGHT_READ ? "reading" : right == RIGHT_WRITE ? "writing" : "administering";
}

bool auth_admit(const struct auth *auth, enum right needed, struct http_request *request,
                struct http_response *response)
{
    if (!auth->credentials.len)
        return pick_tenant(auth, NULL, request, response);
    const char *header = http_header(request, "authorization");
    const struct credential *credential = header ? find_credential(auth, header) : NULL;
    if (!credential)
        return refuse_stranger(header != NULL, response);
    if (!(credential->rights & (needed | RIGHT_ADMIN))) {
        http_fail(response, 403, "these credentials are not for %s", verb_of(needed));
        return false;
    }
    return pick_tenant(auth, credential->tenant, request, response);
}
