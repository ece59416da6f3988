#include "net/grpc.h"

#include <string.h>

#include "base/clock.h"
#include "support/test.h"

#define BYTES(literal) literal, sizeof literal - 1

struct call {
    struct http_request request;
    struct http_response response;
};

static void call_deinit(struct call *call)
{
    http_request_deinit(&call->request);
    http_response_deinit(&call->response);
}

static struct call call_with(const char *type)
{
    struct call call = {.response.status = 200};
    assert_true(vec_push(&call.request.headers, (struct http_field){"Content-Type", type}));
    return call;
}

static const char *reply_header(const struct call *call, const char *name)
{
    return http_header(&(struct http_request){.headers = call->response.headers}, name);
}

static struct pyro_error *unwrap(const char *encoding, const char *body, size_t len)
{
    AUTO(call_deinit) struct call call = call_with("application/grpc");
    if (encoding)
        assert_true(
            vec_push(&call.request.headers, (struct http_field){"grpc-encoding", encoding}));
    buf_append(&call.request.body, body, len);
    return http_decode_body(&call.request, 4);
}

TEST(grpc_is_known_by_its_content_type)
{
    static const struct {
        const char *type;
        bool is_call;
        enum grpc_codec codec;
    } cases[] = {
        {"application/grpc", true, GRPC_CODEC_PROTO},
        {"Application/GRPC+Proto; x=y", true, GRPC_CODEC_PROTO},
        {"application/grpc-web", true, GRPC_CODEC_PROTO},
        {"application/grpc-web+json", true, GRPC_CODEC_JSON},
        {"application/grpc+thrift", true, GRPC_CODEC_OTHER},
        {"application/grpc+protobuf", true, GRPC_CODEC_OTHER},
        {"application/grpc-web-text"},
        {"application/grpcx"},
        {"application/json"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(call_deinit) struct call call = call_with(cases[i].type);
        assert_int_equal(grpc_is_call(&call.request), cases[i].is_call);
        if (cases[i].is_call)
            assert_int_equal(grpc_codec_of(&call.request), cases[i].codec);
    }
}

TEST(grpc_takes_exactly_one_whole_message)
{
    assert_ok(unwrap(NULL, BYTES("\0\0\0\0\0")));
    assert_ok(unwrap("zstd", BYTES("\0\0\0\0\4wxyz"))); // each message says if it is compressed
    assert_error(unwrap(NULL, BYTES("")), "no gRPC message");
    assert_error(unwrap(NULL, BYTES("\0\0\0")), "no gRPC message");
    assert_error(unwrap(NULL, BYTES("{\"a\": 1}")), "does not begin with a gRPC frame");
    assert_error(unwrap(NULL, BYTES("\0\xff\xff\xff\xffxy")), "after 2 of its 4294967295 bytes");
    assert_error(unwrap(NULL, BYTES("\0\0\0\0\0\0\0\0\0\0")), "more follows");
    assert_error(unwrap(NULL, BYTES("\0\0\0\0\5vwxyz")), "limit of 4 bytes");
    assert_error(unwrap(NULL, BYTES("\1\0\0\0\1x")), "does not say how");
    assert_error(unwrap("zstd", BYTES("\1\0\0\0\1x")), "\"zstd\" is not supported");
    assert_error(unwrap("gzip", BYTES("\1\0\0\0\1x")), "damaged");
}

TEST(grpc_gets_the_status_that_fits_each_failure)
{
    static const struct {
        int status;
        const char *grpc_status;
    } cases[] = {{400, "3"},  {401, "16"}, {403, "7"},  {404, "12"}, {405, "12"}, {408, "4"},
                 {409, "6"},  {413, "8"},  {422, "3"},  {429, "8"},  {431, "8"},  {499, "1"},
                 {500, "13"}, {501, "12"}, {503, "14"}, {504, "4"},  {418, "2"}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(call_deinit) struct call call = call_with("application/grpc+json");
        http_fail(&call.response, cases[i].status, " 100%% caf\xc3\xa9\n\xff ");
        http_encode(&call.request, &call.response);
        assert_int_equal(call.response.status, 200);
        assert_int_equal(call.response.body.len, 0);
        assert_string_equal(reply_header(&call, "content-type"), "application/grpc+json");
        assert_string_equal(reply_header(&call, "grpc-status"), cases[i].grpc_status);
        assert_string_equal(reply_header(&call, "grpc-message"),
                            "%20100%25 caf%C3%A9%0A%EF%BF%BD%20");
        assert_int_equal(!!reply_header(&call, "grpc-status-details-bin"), cases[i].status == 429);
    }
}

TEST(grpc_and_connect_give_a_handlers_error_the_same_code)
{
    static const struct {
        enum pyro_error_code code;
        const char *connect_code, *grpc_status;
    } cases[] = {
        {ERROR_CANCELLED, "canceled", "1"},
        {PYRO_ERROR_LIMIT, "invalid_argument", "3"},
        {ERROR_DEADLINE, "deadline_exceeded", "4"},
        {ERROR_ABSENT, "not_found", "5"},
        {ERROR_EXISTS, "already_exists", "6"},
        {ERROR_EXHAUSTED, "resource_exhausted", "8"},
        {PYRO_ERROR_UNSUPPORTED, "unimplemented", "12"},
        {PYRO_ERROR_NOT_FOUND, "internal", "13"}, // a file of ours, which is no fault of the caller
        {PYRO_ERROR_UNAVAILABLE, "unavailable", "14"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(call_deinit) struct call call = call_with("application/grpc");
        http_fail_with(&call.response, error_new(cases[i].code, "why"));
        assert_non_null(strstr(buf_str(&call.response.body), cases[i].connect_code));
        http_encode(&call.request, &call.response);
        assert_string_equal(reply_header(&call, "grpc-status"), cases[i].grpc_status);
    }
}

TEST(grpc_timeouts_have_six_units_and_cannot_overflow)
{
    static const struct {
        const char *text;
        int64_t ns;
    } good[] = {{"0n", 0},
                {"7n", 7},
                {"7u", 7 * NS_PER_US},
                {"7m", 7 * NS_PER_MS},
                {"7S", 7 * NS_PER_SEC},
                {"2M", 120 * NS_PER_SEC},
                {"2H", 7200 * NS_PER_SEC},
                {"99999999999999999999H", NS_PER_SEC * 86400 * 36500}};
    static const char *const bad[] = {"", "7", "S", "-7S", "7s", "7SS", "1.5S", " 7S"};
    int64_t ns;
    for (size_t i = 0; i < ARRAY_LEN(good); i++) {
        assert_true(grpc_parse_timeout(good[i].text, &ns));
        assert_int_equal(ns, good[i].ns);
    }
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_false(grpc_parse_timeout(bad[i], &ns));
}
