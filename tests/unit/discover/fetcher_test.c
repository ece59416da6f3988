// The fetcher over real sockets, with the test as the server and on the same thread.
#include "discover/fetcher.h"

#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "net/port.h"
#include "support/test.h"

struct pair {
    struct fetch stream, scrape;
};

static void never_done(struct fetch *fetch, struct pyro_error *error)
{
    (void)fetch;
    assert_ok(error);
    fail();
}

// As a watch does when its event removes a target.
static void cancel_the_scrape(struct fetch *stream)
{
    fetch_cancel(&CONTAINER_OF(stream, struct pair, stream)->scrape);
    stream->body.len = 0;
}

// Starts the fetch, and returns the socket on which its reply has begun.
static int begin_reply(struct fetcher *fetcher, struct fetch *fetch, const struct port *port,
                       void (*on_data)(struct fetch *fetch))
{
    static const struct http_options http = {0};
    const struct fetch_request request = {port->url, &http,      600 * NS_PER_SEC,
                                          1000,      never_done, on_data};
    assert_ok(fetch_start(fetcher, fetch, &request));
    while (poll(&(struct pollfd){.fd = port->sockets[0], .events = POLLIN}, 1, 1) != 1)
        uv_run(fetcher->loop, UV_RUN_NOWAIT);
    int fd = accept(port->sockets[0], NULL, NULL);
    dprintf(fd, "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npart");
    return fd;
}

TEST(a_scrape_that_a_stream_cancels_gives_its_memory_back)
{
    AUTO(port_close) struct port port = {0};
    assert_ok(port_open("127.0.0.1:0", &port));
    uv_loop_t loop;
    uv_loop_init(&loop);
    struct fetcher fetcher;
    assert_ok(fetcher_init(&fetcher, &loop));
    struct pair pair = {0};

    int scraped = begin_reply(&fetcher, &pair.scrape, &port, NULL);
    while (!fetcher.held_bytes)
        uv_run(&loop, UV_RUN_ONCE);
    int streamed = begin_reply(&fetcher, &pair.stream, &port, cancel_the_scrape);
    while (pair.scrape.easy)
        uv_run(&loop, UV_RUN_ONCE);
    assert_int_equal(fetcher.held_bytes, 0);

    fetch_cancel(&pair.stream);
    fetcher_deinit(&fetcher);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    close(scraped);
    close(streamed);
}
