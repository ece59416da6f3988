// pyrometer view: serves the page for one file, or for two to compare, on loopback.
#include <ctype.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/source_flags.h"
#include "cli/stop_signals.h"
#include "format/bounds.h"
#include "format/format.h"
#include "net/listener.h"

struct viewed {
    struct buf contents[2];
    struct buf url;
    char path[34]; // a secret, as other users of this machine can reach the port
};

static void viewed_deinit(struct viewed *viewed)
{
    for (size_t i = 0; i < ARRAY_LEN(viewed->contents); i++)
        buf_deinit(&viewed->contents[i]);
    buf_deinit(&viewed->url);
}

// A file that cannot be read is reported here, and not first in the browser.
static struct pyro_error *read_file(const char *path, struct buf *out)
{
    TRY(strcmp(path, "-") ? file_read(path, FORMAT_MAX_BYTES, out)
                          : fd_read_all(STDIN_FILENO, FORMAT_MAX_BYTES, out));
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    return error_wrap(format_read(out->data, out->len, &profile), "%s", path);
}

static struct pyro_error *make_url(struct viewed *viewed, const struct port *port,
                                   const string_list *paths)
{
    unsigned long long secret[2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return error_new(PYRO_ERROR_OTHER, "the kernel gives no random numbers");
    snprintf(viewed->path, sizeof viewed->path, "/%016llx%016llx", secret[0], secret[1]);
    buf_printf(&viewed->url, "%s%s/", port->url, viewed->path);
    vec_each (path, paths) {
        buf_puts(&viewed->url, path == paths->items ? "?file=" : "&file=");
        for (const unsigned char *c = (const unsigned char *)path_basename(*path); *c; c++)
            buf_printf(&viewed->url, isalnum(*c) || strchr("-._", *c) ? "%c" : "%%%02X", *c);
    }
    return buf_error(&viewed->url);
}

// If that fails, the address has been printed.
static void open_browser(const char *url)
{
    const char *browser = getenv("BROWSER");
    if (!browser && !getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY"))
        return;
    char *words[] = {(char *)(browser ?: "xdg-open"), (char *)url, NULL};
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    posix_spawnp(&(pid_t){0}, *words, NULL, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
}

static struct pyro_error *view(const struct arguments *arguments, struct source_settings source,
                               int64_t port_number, bool opens_browser)
{
    AUTO(viewed_deinit) struct viewed viewed = {0};
    for (size_t i = 0; i < arguments->rest.len; i++)
        TRY(read_file(arguments->rest.items[i], &viewed.contents[i]));
    TRY(source_settings_check(&source));
    sigset_t stop_signals = block_stop_signals();
    char address[32], *host = address;
    snprintf(address, sizeof address, "127.0.0.1:%d", (int)port_number);
    AUTO(port_close) struct port port = {0};
    TRY(error_wrap(port_open(address, &port), "--port"));
    TRY(make_url(&viewed, &port, &arguments->rest));

    AUTO(server_deinit)
    struct server server = {.files = viewed.contents,
                            .file_count = arguments->rest.len,
                            .source = source,
                            .log = &arguments->log,
                            .max_decoded_bytes = FORMAT_MAX_BYTES,
                            .hosts = {&host, 1},
                            .base = {.path = viewed.path, .is_required = true}};
    struct http_service service;
    TRY(server_init(&server, &service));
    struct http_limits limits = {2 * (size_t)FORMAT_MAX_BYTES, 4 * (size_t)FORMAT_MAX_BYTES, 64,
                                 600 * NS_PER_SEC, 600 * NS_PER_SEC};
    AUTO(listener_release) struct listener *listener = NULL;
    TRY(listener_start(&port, &limits, (struct tls_files){0}, &service, &listener));
    puts(buf_str(&viewed.url));
    fflush(stdout);
    log_info(&arguments->log, "open that address in a browser; Ctrl-C stops the viewer");
    if (opens_browser)
        open_browser(buf_str(&viewed.url));
    sigwait(&stop_signals, &(int){0});
    return NULL;
}

static struct pyro_error *run_view(char **argv, int *status)
{
    (void)status;
    AUTO(source_flags_deinit) struct source_flags source = {0};
    int64_t port = 0;
    bool no_browser = false;
    const struct flag *flags =
        FLAGS({"port", .value_name = "N", .help = "where to listen, on loopback; 0 is any free one",
               .integer = &port, .max = UINT16_MAX},
              {"no-browser", .help = "only print the address", .boolean = &no_browser});
    const struct usage usage = {
        .command = "view",
        .synopsis = "FILE [FILE] [flags]",
        .description = "Shows a profile in the browser, or compares the second with the first.",
        .tables = (const struct flag *const[]){flags, SOURCE_FLAGS(source), NULL},
    };
    AUTO(arguments_deinit) struct arguments arguments = {0};
    TRY(options_parse(&usage, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (arguments.rest.len < 1 || arguments.rest.len > 2)
        return error_new(PYRO_ERROR_INVALID,
                         "view needs one file or two, as in \"pyrometer view cpu.pb.gz\"");
    return view(&arguments, source_flags_settings(&source), port, !no_browser);
}
COMMAND(run_view, "view", "Show a profile in the browser, or compare two");
