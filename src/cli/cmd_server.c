#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/options.h"
#include "net/listener.h"
#include "server/server.h"
#include "store/store.h"

#define MIB (INT64_C(1) << 20)
#define BODIES_IN_PROGRESS 8  // of the largest size; there is room for more that are smaller
#define SPARE_DESCRIPTORS 128 // for the store, whatever the clients take

struct settings {
    const char *address, *storage_path;
    int64_t max_body_mib, max_decoded_mib, max_connections;
    int64_t idle_timeout_ns, transfer_timeout_ns;
    string_list hosts;
};

static void settings_deinit(struct settings *settings)
{
    vec_deinit(&settings->hosts);
}

static struct pyro_error *read_settings(char **argv, struct arguments *arguments,
                                        struct settings *out)
{
    *out = (struct settings){.address = "127.0.0.1:4040",
                             .max_body_mib = 32,
                             .max_decoded_mib = 64,
                             .max_connections = 4096,
                             .idle_timeout_ns = 120 * NS_PER_SEC,
                             .transfer_timeout_ns = 60 * NS_PER_SEC};
    const struct flag *flags = FLAGS(
        {"api-bind-addr", .value_name = "HOST:PORT",
         .help = "where to listen; :PORT is every interface", .text = &out->address},
        {"allowed-host", .value_name = "NAME",
         .help = "a name for browsers to use, as through a proxy; may be repeated",
         .list = &out->hosts},
        {"storage-path", .value_name = "DIR",
         .help = "the data's folder (default ~/.local/share/pyrometer)",
         .text = &out->storage_path},
        {"max-body-mib", .value_name = "N", .help = "the largest request, as sent",
         .integer = &out->max_body_mib, .min = 1, .max = 1024},
        {"max-decoded-mib", .value_name = "N", .help = "the largest upload, once decompressed",
         .integer = &out->max_decoded_mib, .min = 1, .max = 1024},
        {"max-connections", .value_name = "N", .help = "one more closes the longest silent",
         .integer = &out->max_connections, .min = 4, .max = 1000000},
        {"idle-timeout", .value_name = "DURATION", .help = "the longest wait between requests",
         .duration_ns = &out->idle_timeout_ns, .min = NS_PER_MS, .max = 86400 * NS_PER_SEC},
        {"transfer-timeout", .value_name = "DURATION",
         .help = "the longest time to send a request or take a reply",
         .duration_ns = &out->transfer_timeout_ns, .min = NS_PER_MS, .max = 86400 * NS_PER_SEC});
    struct usage usage = {
        .command = "server",
        .synopsis = "[flags]",
        .description = "Stores uploaded profiles, and serves their flame graphs and query API.",
        .tables = (const struct flag *const[]){flags, NULL}};
    TRY(options_parse(&usage, argv, arguments));
    if (!arguments->helped && arguments->rest.len)
        return error_new(PYRO_ERROR_INVALID,
                         "unexpected argument \"%s\"; see \"pyrometer server --help\"",
                         arguments->rest.items[0]);
    return NULL;
}

static struct pyro_error *default_storage_path(struct arena *arena, const char **out)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (data && *data == '/') // the XDG specification says to ignore a relative one
        *out = arena_printf(arena, "%s/pyrometer", data);
    else if (home && *home)
        *out = arena_printf(arena, "%s/.local/share/pyrometer", home);
    else
        return error_new(PYRO_ERROR_INVALID, "HOME is not set; name a folder with --storage-path");
    return *out ? NULL : error_no_memory();
}

// Raises the limit on open files as far as we may, and returns how many connections fit in it.
static size_t make_room_for_connections(size_t wanted, const struct log *log)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    struct rlimit raised = {files.rlim_max, files.rlim_max};
    if (!setrlimit(RLIMIT_NOFILE, &raised))
        files = raised;
    size_t fitting = files.rlim_cur - MIN(SPARE_DESCRIPTORS, files.rlim_cur / 2);
    if (fitting < wanted)
        log_warn(log, "only %zu connections fit the limit on open files; raise \"ulimit -Hn\"",
                 fitting);
    return MIN(fitting, wanted);
}

static struct http_limits limits_of(const struct settings *settings, const struct log *log)
{
    return (struct http_limits){
        .max_body_bytes = (size_t)(settings->max_body_mib * MIB),
        .max_buffered_bytes = (size_t)(settings->max_body_mib * MIB * BODIES_IN_PROGRESS),
        .max_connections = make_room_for_connections((size_t)settings->max_connections, log),
        .idle_timeout_ns = settings->idle_timeout_ns,
        .transfer_timeout_ns = settings->transfer_timeout_ns};
}

static struct pyro_error *serve(struct settings *settings, const struct log *log)
{
    // Blocked before any thread starts, so that only sigwait() sees them.
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);

    AUTO(port_close) struct port port = {0};
    TRY(error_wrap(port_open(settings->address, &port), "--api-bind-addr"));
    AUTO(store_release) struct store *store = NULL;
    TRY(error_wrap(
        store_open(&(struct store_options){.path = settings->storage_path, .log = log}, &store),
        "--storage-path"));

    // On a network we cannot know all our names, unless we are told.
    if ((port.is_loopback || settings->hosts.len) &&
        !vec_push(&settings->hosts, (char *)settings->address))
        return error_no_memory();
    struct server server = {store,
                            log,
                            (size_t)(settings->max_decoded_mib * MIB),
                            {settings->hosts.items, settings->hosts.len},
                            .query_timeout_ns = 30 * NS_PER_SEC,
                            .query_memory_bytes = 512 * MIB,
                            .default_max_nodes = 8192};
    struct http_service service = server_service(&server);
    struct http_limits limits = limits_of(settings, log);
    AUTO(listener_release) struct listener *listener = NULL;
    TRY(listener_start(&port, &limits, (struct tls_files){0}, &service, &listener));
    if (!port.is_loopback)
        log_warn(log, "anyone who can reach this port can read and upload profiles, with no "
                      "password; listen on localhost, or put a proxy in front");
    log_info(log, "listening on %s with data in %s", port.url, settings->storage_path);

    sigwait(&stop_signals, &(int){0});
    return NULL;
}

static struct pyro_error *run_server(char **argv, int *status)
{
    (void)status;
    AUTO(arguments_deinit) struct arguments arguments = {0};
    AUTO(settings_deinit) struct settings settings = {0};
    TRY(read_settings(argv, &arguments, &settings));
    if (arguments.helped)
        return NULL;
    if (!settings.storage_path || !*settings.storage_path)
        TRY(default_storage_path(&arguments.strings, &settings.storage_path));
    return serve(&settings, &arguments.log);
}
COMMAND(run_server, "server", "Store profiles and show them in a browser");
