#include "net/http1.h"

#include <string.h>

#include "support/test.h"

struct parsed {
    struct http1_parser parser;
    struct http_intake intake;
    struct http_request request;
    struct http_response refusal;
    size_t used;
};

static void parsed_deinit(struct parsed *parsed)
{
    http1_parser_deinit(&parsed->parser);
    http_request_deinit(&parsed->request);
    http_response_deinit(&parsed->refusal);
}

// Feeds the text `piece` bytes at a time, with bodies limited to 16 bytes.
static enum http1_progress parse(struct parsed *out, const char *text, size_t piece)
{
    out->intake = (struct http_intake){&out->request, &out->refusal, .max_body_bytes = 16};
    http1_parser_init(&out->parser, &out->intake);
    enum http1_progress progress = HTTP1_INCOMPLETE;
    for (size_t used; progress == HTTP1_INCOMPLETE && text[out->used]; out->used += used)
        progress =
            http1_parse(&out->parser, text + out->used, strnlen(text + out->used, piece), &used);
    return progress;
}

static int refusal_of(const char *text)
{
    AUTO(parsed_deinit) struct parsed parsed = {0};
    assert_int_equal(parse(&parsed, text, 4096), HTTP1_REFUSED);
    return parsed.refusal.status;
}

TEST(a_request_reads_the_same_however_it_is_split)
{
    const char *text = "POST /ingest?name=app{a=b}&x=1%2B1+2&empty=&odd=5% HTTP/1.1\r\n"
                       "Empty:\r\nX-Thing:  padded \r\nTransfer-Encoding: chunked\r\n\r\n"
                       "3\r\nabc\r\n2\r\nde\r\n0\r\nOrigin: trailer\r\n\r\nGET /next";
    for (size_t piece = 1; piece <= strlen(text); piece++) {
        AUTO(parsed_deinit) struct parsed parsed = {0};
        struct http_request *request = &parsed.request;
        assert_int_equal(parse(&parsed, text, piece), HTTP1_COMPLETE);
        assert_string_equal(request->method, "POST");
        assert_string_equal(request->path, "/ingest");
        assert_string_equal(http_param(request, "name", ""), "app{a=b}");
        assert_string_equal(http_param(request, "x", ""), "1+1 2");
        assert_string_equal(http_param(request, "empty", "default"), "default");
        assert_string_equal(http_param(request, "odd", ""), "5%");
        assert_string_equal(http_header(request, "empty"), "");
        assert_string_equal(http_header(request, "x-thing"), "padded");
        assert_null(http_header(request, "origin"));
        assert_string_equal(buf_str(&request->body), "abcde");
        assert_string_equal(text + parsed.used, "GET /next");
        assert_true(parsed.parser.keep_alive);
    }
}

TEST(an_offer_to_upgrade_is_an_ordinary_request)
{
    AUTO(parsed_deinit) struct parsed parsed = {0};
    assert_int_equal(parse(&parsed,
                           "POST http://host:1/a HTTP/1.1\r\nConnection: Upgrade\r\n"
                           "Upgrade: h2c\r\nContent-Length: 2\r\n\r\nhi",
                           4096),
                     HTTP1_COMPLETE);
    assert_string_equal(parsed.request.path, "/a");
    assert_string_equal(buf_str(&parsed.request.body), "hi");
}

TEST(a_large_body_is_refused_whether_it_is_announced_or_chunked)
{
    assert_int_equal(refusal_of("POST / HTTP/1.1\r\nContent-Length: 17\r\n\r\n"), 413);
    assert_int_equal(refusal_of("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                                "9\r\n123456789\r\n8\r\n12345678\r\n"),
                     413);
}

TEST(too_many_or_too_long_headers_are_refused)
{
    AUTO(buf_deinit) struct buf many = {0}, one = {0};
    buf_puts(&many, "GET / HTTP/1.1\r\n");
    for (int i = 0; i <= INTAKE_MAX_HEADERS; i++)
        buf_puts(&many, "A: b\r\n");
    buf_puts(&many, "\r\n");
    buf_printf(&one, "GET / HTTP/1.1\r\nA: %0*d", INTAKE_MAX_HEAD_BYTES, 0);
    assert_int_equal(refusal_of(buf_str(&many)), 431);
    assert_int_equal(refusal_of(buf_str(&one)), 431);
}

TEST(malformed_and_ambiguous_requests_are_refused)
{
    assert_int_equal(refusal_of("hello there\r\n\r\n"), 400);
    assert_int_equal(refusal_of("GET /?a=%00 HTTP/1.1\r\n\r\n"), 400);
    assert_int_equal(refusal_of("POST / HTTP/1.1\r\nContent-Length: 1\r\n"
                                "Transfer-Encoding: chunked\r\n\r\n"),
                     400);
}
