#include "store/s3/signature.h"

#include <stdio.h>
#include <string.h>

#include "base/buf.h"
#include "base/clock.h"
#include "net/openssl_library.h"

struct digest {
    uint8_t bytes[32];
};

struct hex_digest {
    char text[65];
};

static struct hex_digest in_hex(struct digest digest)
{
    struct hex_digest hex;
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", digest.bytes[i]);
    return hex;
}

static struct hex_digest sha256(const void *data, size_t len)
{
    struct digest digest = {0};
    openssl.SHA256(data ?: "", len, digest.bytes);
    return in_hex(digest);
}

static struct digest hmac(const void *key, size_t key_len, const char *text)
{
    struct digest digest = {0};
    openssl.HMAC(openssl.EVP_sha256(), key, (int)key_len, (const uint8_t *)text, strlen(text),
                 digest.bytes, NULL);
    return digest;
}

struct pyro_error *sign_request(const struct signed_request *request, const struct aws_keys *keys,
                                struct arena *arena,
                                const char *lines[static MAX_SIGNED_HEADERS + 1])
{
    struct tm fields;
    char time[17], day[9];
    gmtime_r(&(time_t){request->time_ns / NS_PER_SEC}, &fields);
    strftime(time, sizeof time, "%Y%m%dT%H%M%SZ", &fields);
    strftime(day, sizeof day, "%Y%m%d", &fields);
    struct hex_digest content = sha256(request->body, request->body_len);
    const char *const sorted[][2] = {{"host", request->host},
                                     {"range", request->range},
                                     {"x-amz-content-sha256", content.text},
                                     {"x-amz-date", time},
                                     {"x-amz-security-token", keys->token}};

    AUTO(buf_deinit) struct buf canonical = {0}, names = {0};
    size_t count = 0;
    buf_printf(&canonical, "%s\n%s\n%s\n", request->method, request->path, request->query);
    for (size_t i = 0; i < ARRAY_LEN(sorted); i++) {
        if (!sorted[i][1])
            continue;
        buf_printf(&canonical, "%s:%s\n", sorted[i][0], sorted[i][1]);
        buf_printf(&names, "%s%s", count ? ";" : "", sorted[i][0]);
        if (!(lines[count++] = arena_printf(arena, "%s: %s", sorted[i][0], sorted[i][1])))
            return error_no_memory();
    }
    buf_printf(&canonical, "\n%s\n%s", buf_str(&names), content.text);
    TRY(buf_error(&canonical) ?: buf_error(&names));

    const char *scope = arena_printf(arena, "%s/%s/s3/aws4_request", day, request->region);
    const char *secret = arena_printf(arena, "AWS4%s", keys->secret);
    const char *to_sign = scope ? arena_printf(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope,
                                               sha256(canonical.data, canonical.len).text)
                                : NULL;
    if (!secret || !to_sign)
        return error_no_memory();
    struct digest chain = hmac(secret, strlen(secret), day);
    const char *const steps[] = {request->region, "s3", "aws4_request", to_sign};
    for (size_t i = 0; i < ARRAY_LEN(steps); i++)
        chain = hmac(chain.bytes, sizeof chain.bytes, steps[i]);
    lines[count] = arena_printf(
        arena, "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s,SignedHeaders=%s,Signature=%s",
        keys->id, scope, buf_str(&names), in_hex(chain).text);
    lines[count + 1] = NULL;
    return lines[count] ? NULL : error_no_memory();
}
