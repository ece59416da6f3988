#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "workshop.h"

// Serves the files below the folder "served", on loopback. Until it runs, requests just wait.
struct mock {
    int listener;
    pthread_t thread;
    bool is_running;
    atomic_int requests;
};

static void answer(int connection)
{
    char request[2048] = "", path[300] = "served";
    for (size_t len = 0; !strstr(request, "\r\n\r\n"); len = strlen(request))
        if (read(connection, request + len, sizeof request - len - 1) <= 0)
            return;
    sscanf(request, "GET %250s", path + strlen(path));
    AUTO(buf_deinit) struct buf body = {0};
    AUTO(error_release) struct pyro_error *missing = file_read(path, 1 << 24, &body);
    dprintf(connection, "HTTP/1.1 %d -\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n",
            missing ? 404 : 200, body.len);
    pyro_error_destroy(fd_write_all(connection, body.data, body.len));
}

static void *serve(void *context)
{
    struct mock *mock = context;
    for (int connection; (connection = accept4(mock->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        mock->requests++;
        answer(connection);
        close(connection);
    }
    return NULL;
}

static void mock_listen(struct mock *mock)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t len = sizeof address;
    mock->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_false(bind(mock->listener, (struct sockaddr *)&address, len) ||
                 listen(mock->listener, 8) ||
                 getsockname(mock->listener, (struct sockaddr *)&address, &len));
    setenv("DEBUGINFOD_URLS", text("http://127.0.0.1:%d/", ntohs(address.sin_port)), 1);
    setenv("DEBUGINFOD_CACHE_PATH", shell("echo $PWD/cache"), 1);
    setenv("no_proxy", "127.0.0.1", 1);
}

static void mock_run(struct mock *mock)
{
    mock->is_running = !pthread_create(&mock->thread, NULL, serve, mock);
}

static void mock_deinit(struct mock *mock)
{
    shutdown(mock->listener, SHUT_RDWR);
    if (mock->is_running)
        pthread_join(mock->thread, NULL);
    close(mock->listener);
}

// Returns the build id under which `file` is now served: that of `owner`.
static const char *publish(const char *file, const char *owner)
{
    AUTO(module_release) struct module *module = open_module(owner);
    const char *id = module_build_id(module);
    shell("mkdir -p served/buildid/%s && mv %s served/buildid/%s/debuginfo", id, file, id);
    return text("%s", id);
}

static uint64_t build_exporting_sample(void)
{
    uint64_t call = build_sample("gcc -gdwarf-4 -rdynamic");
    split_sample();
    return call;
}

TEST(a_debug_file_is_downloaded_once_into_the_usual_cache)
{
    workshop_enter("gcc");
    uint64_t call = build_exporting_sample();
    const char *id = publish("app.debug", "app");
    AUTO(mock_deinit) struct mock mock = {0};
    mock_listen(&mock);
    mock_run(&mock);
    assert_string_equal(frames_at("app", call), SAMPLE_FRAMES);
    assert_string_equal(frames_at("app", call), SAMPLE_FRAMES);
    assert_int_equal(mock.requests, 1);
    assert_string_equal(shell("find cache -type f"), text("cache/%s/debuginfo", id));

    unsetenv("DEBUGINFOD_URLS");
    assert_string_equal(frames_at("app", call), "outer");
}

TEST(the_dwz_file_of_a_download_is_downloaded_too)
{
    workshop_enter("gcc dwz");
    uint64_t call = build_exporting_sample();
    shell("cp app.debug twin && dwz -m common -M /nowhere/common app.debug twin");
    publish("app.debug", "app");
    publish("common", "common");
    AUTO(mock_deinit) struct mock mock = {0};
    mock_listen(&mock);
    mock_run(&mock);
    assert_string_equal(frames_at("app", call), SAMPLE_FRAMES);
    assert_int_equal(mock.requests, 2);
}

TEST(a_download_with_another_build_id_is_refused)
{
    workshop_enter("gcc");
    uint64_t call = build_exporting_sample();
    shell("gcc -O2 -g -Wl,--build-id=0x12345678 sample.c -o other");
    publish("other", "app");
    AUTO(mock_deinit) struct mock mock = {0};
    mock_listen(&mock);
    mock_run(&mock);
    assert_string_equal(frames_at("app", call), "outer");
    assert_non_null(strstr(warnings(), "another build id"));
    assert_string_equal(shell("find cache -type f"), "");
}

TEST(a_miss_is_remembered_but_not_for_ever)
{
    workshop_enter("gcc");
    uint64_t call = build_exporting_sample();
    AUTO(mock_deinit) struct mock mock = {0};
    mock_listen(&mock);
    mock_run(&mock);
    assert_string_equal(frames_at("app", call), "outer");
    const char *id = publish("app.debug", "app");
    assert_string_equal(frames_at("app", call), "outer");
    assert_int_equal(mock.requests, 1);
    assert_string_equal(warnings(), "");
    shell("touch -d '1 hour ago' cache/%s/debuginfo", id);
    assert_string_equal(frames_at("app", call), SAMPLE_FRAMES);
}

TEST(a_slow_server_holds_no_names_back_and_its_file_is_used_later)
{
    workshop_enter("gcc");
    uint64_t call = build_exporting_sample();
    publish("app.debug", "app");
    AUTO(mock_deinit) struct mock mock = {0};
    mock_listen(&mock);
    AUTO(module_release) struct module *module = open_module("app");
    AUTO(symbolizer_release) struct symbolizer *symbolizer = new_symbolizer(0);
    assert_string_equal(frames_by(symbolizer, module, call, clock_monotonic_ns() + NS_PER_SEC),
                        "outer");
    assert_string_equal(frames_by(symbolizer, module, call, 0), "outer"); // waited for only once
    mock_run(&mock);
    shell("timeout 60 sh -c 'until [ -s cache/*/debuginfo ]; do sleep 0.02; done'");
    assert_string_equal(frames_by(symbolizer, module, call, 0), SAMPLE_FRAMES);
}

TEST(an_unfinished_download_is_abandoned_and_leaves_nothing)
{
    workshop_enter("gcc");
    uint64_t call = build_exporting_sample();
    AUTO(mock_deinit) struct mock mock = {0};
    mock_listen(&mock);
    AUTO(module_release) struct module *module = open_module("app");
    struct symbolizer *symbolizer = new_symbolizer(0);
    frames_by(symbolizer, module, call, 1);
    AUTO_CLOSE int connection = accept(mock.listener, NULL, NULL);
    symbolizer_destroy(symbolizer);
    assert_true(connection >= 0);
    assert_string_equal(shell("find cache -type f"), "");
}
