#include "store/s3/credentials.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/trim.h"
#include "net/http_client.h"
#include "store/s3/profile.h"
#include "store/s3/xml.h"

enum {
    MAX_TOKEN_BYTES = 64 << 10,
    MAX_REPLY_BYTES = 1 << 20
};

// Files are read again so often, as whoever rotates keys rewrites them.
static const int64_t REREAD_NS = 60 * NS_PER_SEC;
static const int64_t STS_TIMEOUT_NS = 5 * NS_PER_SEC, LEAST_GAP_NS = NS_PER_SEC;

struct fetched {
    struct arena text;
    struct aws_keys keys;
    int64_t expiry_ns; // by the wall clock; 0 for none
};

static void fetched_deinit(struct fetched *fetched)
{
    arena_deinit(&fetched->text);
}

static struct pyro_error *write_form(const struct aws_profile *identity, struct buf *form)
{
    AUTO(buf_deinit) struct buf token = {0};
    TRY(file_read(identity->token_file, MAX_TOKEN_BYTES, &token));
    AUTO_FREE char *text = strndup(buf_str(&token), strcspn(buf_str(&token), "\r\n"));
    if (!text)
        return error_no_memory();
    buf_puts(form, "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=");
    url_escape(form, identity->role_arn, "");
    buf_puts(form, "&RoleSessionName=");
    url_escape(form, identity->session_name ?: "pyrometer", "");
    buf_puts(form, "&WebIdentityToken=");
    url_escape(form, trim_blanks(text), "");
    return buf_error(form);
}

static struct pyro_error *read_grant(const struct buf *reply, struct fetched *out)
{
    out->keys = (struct aws_keys){xml_text(reply, "AccessKeyId", &out->text),
                                  xml_text(reply, "SecretAccessKey", &out->text),
                                  xml_text(reply, "SessionToken", &out->text)};
    struct tm fields = {0};
    if (!*out->keys.id || !*out->keys.secret || !*out->keys.token ||
        !strptime(xml_text(reply, "Expiration", &out->text), "%Y-%m-%dT%H:%M:%S", &fields))
        return error_new(PYRO_ERROR_UNAVAILABLE, "its reply holds no keys");
    out->expiry_ns = MIN(MAX(timegm(&fields), 1), INT64_MAX / NS_PER_SEC) * NS_PER_SEC;
    return NULL;
}

static struct pyro_error *assume_role(const struct aws_profile *identity, const char *region,
                                      struct fetched *out)
{
    AUTO(buf_deinit) struct buf form = {0}, reply = {0};
    AUTO(http_client_release) struct http_client *client = NULL;
    TRY(write_form(identity, &form));
    TRY(http_client_create(&client));
    const char *url = aws_variable("AWS_ENDPOINT_URL_STS") ?: aws_variable("AWS_ENDPOINT_URL")
                          ?: arena_printf(&out->text, "https://sts.%s.%s/", region,
                                          aws_domain(region));
    struct http_call call = {.url = url,
                             .body = form.data,
                             .body_len = form.len,
                             .ca_file = aws_variable("AWS_CA_BUNDLE"),
                             .timeout_ns = STS_TIMEOUT_NS,
                             .reply = &reply,
                             .reply_limit = MAX_REPLY_BYTES};
    int status = 0;
    TRY(url ? http_client_call(client, &call, &status) : error_no_memory());
    if (status == 200)
        return read_grant(&reply, out);
    // Its message may quote the token.
    return error_new(PYRO_ERROR_UNAVAILABLE, "STS answered %d %.80s", status,
                     xml_text(&reply, "Code", &out->text));
}

static bool has_source(const struct aws_profile *profile)
{
    return profile->key_id || profile->secret || (profile->token_file && profile->role_arn);
}

// They go into headers, and a stray newline is the usual fault of a pasted secret.
static bool is_plain(const char *text)
{
    for (; text && *text; text++)
        if (*text <= ' ' || *text > '~')
            return false;
    return true;
}

static struct pyro_error *fetch(const char *region, struct fetched *out)
{
    struct aws_profile from = {.key_id = aws_variable("AWS_ACCESS_KEY_ID"),
                               .secret = aws_variable("AWS_SECRET_ACCESS_KEY"),
                               .token = aws_variable("AWS_SESSION_TOKEN"),
                               .role_arn = aws_variable("AWS_ROLE_ARN"),
                               .token_file = aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE"),
                               .session_name = aws_variable("AWS_ROLE_SESSION_NAME")};
    if (!has_source(&from))
        TRY(aws_profile_read(&out->text, &from));
    out->keys = (struct aws_keys){from.key_id, from.secret, from.token};
    if (has_source(&from) && !from.key_id && !from.secret)
        TRY(error_wrap(assume_role(&from, region, out), "assuming the role %s", from.role_arn));
    if (!out->keys.id || !out->keys.secret)
        return error_new(PYRO_ERROR_INVALID,
                         "there are no keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
                         "AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE, or write "
                         "~/.aws/credentials");
    if (!is_plain(out->keys.id) || !is_plain(out->keys.secret) || !is_plain(out->keys.token))
        return error_new(PYRO_ERROR_INVALID,
                         "a key or the session token holds a blank, a line break or another odd "
                         "character; remove that");
    return NULL;
}

// Called with the lock, which it lets go of meanwhile: others go on with keys that are still good.
static struct pyro_error *renew(struct aws_credentials *credentials)
{
    AUTO(fetched_deinit) struct fetched fetched = {0};
    credentials->is_renewing = true;
    pthread_mutex_unlock(&credentials->lock);
    struct pyro_error *error = fetch(credentials->region, &fetched);
    pthread_mutex_lock(&credentials->lock);
    credentials->is_renewing = false;
    int64_t now_ns = credentials->fetched_ns = clock_wall_ns();
    int64_t life_ns = fetched.expiry_ns ? (fetched.expiry_ns - now_ns) / 2 : REREAD_NS;
    credentials->renew_ns = now_ns + (error ? LEAST_GAP_NS : MAX(life_ns, LEAST_GAP_NS));
    TRY(error);
    struct arena former = credentials->text;
    credentials->text = fetched.text;
    fetched.text = former;
    credentials->keys = fetched.keys;
    credentials->expiry_ns = fetched.expiry_ns ?: INT64_MAX;
    return NULL;
}

static struct pyro_error *get_locked(struct aws_credentials *credentials, struct arena *arena,
                                     struct aws_keys *out)
{
    int64_t now_ns = clock_wall_ns();
    bool are_good = now_ns < credentials->expiry_ns;
    if (!are_good || (now_ns >= credentials->renew_ns && !credentials->is_renewing)) {
        AUTO(error_release) struct pyro_error *error = renew(credentials);
        if (error && !are_good)
            return TAKE(error);
    }
    const struct aws_keys *keys = &credentials->keys;
    *out = (struct aws_keys){arena_strdup(arena, keys->id), arena_strdup(arena, keys->secret),
                             keys->token ? arena_strdup(arena, keys->token) : NULL};
    return out->id && out->secret && !out->token == !keys->token ? NULL : error_no_memory();
}

struct pyro_error *aws_credentials_get(struct aws_credentials *credentials, struct arena *arena,
                                       struct aws_keys *out)
{
    pthread_mutex_lock(&credentials->lock);
    struct pyro_error *error = get_locked(credentials, arena, out);
    pthread_mutex_unlock(&credentials->lock);
    return error;
}

bool aws_credentials_doubt(struct aws_credentials *credentials)
{
    pthread_mutex_lock(&credentials->lock);
    bool are_old = clock_wall_ns() - credentials->fetched_ns >= LEAST_GAP_NS;
    if (are_old)
        credentials->renew_ns = 0;
    pthread_mutex_unlock(&credentials->lock);
    return are_old;
}

void aws_credentials_deinit(struct aws_credentials *credentials)
{
    arena_deinit(&credentials->text);
    pthread_mutex_destroy(&credentials->lock);
}
