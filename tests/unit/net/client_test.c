#include <string.h>

#include "net/http1_reply.h"
#include "net/url.h"
#include "support/test.h"

TEST(a_url_gives_its_host_and_port)
{
    struct url url;
    assert_true(url_parse("HTTPS://me:p@ss@[::1]/behind/proxy", &url));
    assert_string_equal(url.host, "::1");
    assert_int_equal(url.port, 443);
    assert_string_equal(url.authority, "[::1]/behind/proxy");
    assert_true(url_is_local(&url));
    assert_true(url_parse("http://127.example:4040", &url));
    assert_int_equal(url.port, 4040);
    assert_false(url_is_local(&url));
}

TEST(what_is_no_servers_address_is_refused)
{
    static const char *const bad[] = {
        "http://",        "http://:80",  "http://a:",    "http://a:0",      "http://a:65536",
        "http://a:8o",    "http://[::1", "http://[a.b]", "http://[::1]x",   "http://a/b c",
        "http://a/\r\nb", "http://a#b",  "ftp://a",      "http://me:12/3@a"};
    struct url url;
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_false(url_parse(bad[i], &url));
}

// Feeds the text byte by byte, and then the connection's end.
static struct pyro_error *read_reply(const char *text, struct http1_reply *reply, struct buf *body)
{
    body->len = 0;
    http1_reply_init(reply, body, 8);
    for (; !reply->status; text++)
        TRY(http1_reply_parse(reply, text, *text ? 1 : 0));
    return NULL;
}

TEST(a_reply_ends_by_its_chunks_or_with_the_connection)
{
    AUTO(buf_deinit) struct buf body = {0};
    struct http1_reply reply;
    assert_ok(read_reply("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 503 Busy\r\n"
                         "Transfer-Encoding: chunked\r\n\r\n2\r\nno\r\n0\r\n\r\n",
                         &reply, &body));
    assert_int_equal(reply.status, 503);
    assert_string_equal(buf_str(&body), "no");
    assert_true(reply.keep_alive);
    assert_ok(read_reply("HTTP/1.0 200 OK\r\n\r\nyes", &reply, &body));
    assert_string_equal(buf_str(&body), "yes");
    assert_false(reply.keep_alive);
}

TEST(a_reply_that_is_cut_long_or_foreign_is_an_error)
{
    AUTO(buf_deinit) struct buf body = {0};
    struct http1_reply reply;
    assert_error(read_reply("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\na", &reply, &body),
                 "ended");
    assert_error(read_reply("HTTP/1.1 200 OK\r\n\r\n123456789", &reply, &body), "larger than 8");
    assert_error(read_reply("SSH-2.0\r\n", &reply, &body), "not HTTP");
}
