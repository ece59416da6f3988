// pyrometer admin, and those of its subcommands that a server carries out.
#include <string.h>

#include "cli/admin.h"
#include "cli/command.h"
#include "cli/query_request.h"
#include "cli/remote_flags.h"
#include "net/url.h"

struct pyro_error *admin_parse(const struct usage *usage, char **argv, size_t word_count,
                               struct arguments *out)
{
    TRY(options_parse(usage, argv, out));
    if (!out->helped && out->rest.len != word_count)
        return error_new(PYRO_ERROR_INVALID, "write it as: pyrometer %s %s", usage->command,
                         usage->synopsis);
    return NULL;
}

static struct pyro_error *command_server(struct query_client *client,
                                         const struct remote_flags *server, const char *path)
{
    struct remote_options options = remote_flags_options(server);
    TRY(remote_server_init(&client->remote, &options));
    return send_command(client, path);
}

static void add_param(struct buf *path, const char *name, const char *value)
{
    if (!value)
        return;
    buf_printf(path, "%c%s=", strchr(buf_str(path), '?') ? '&' : '?', name);
    url_escape(path, value, "");
}

static struct pyro_error *run_delete(char **argv)
{
    AUTO(query_request_deinit) struct query_request request = {0};
    AUTO(remote_flags_deinit) struct remote_flags server = REMOTE_DEFAULTS;
    const struct usage usage = {
        .command = "admin delete",
        .synopsis = "SERVICE|SELECTOR [flags]",
        .description =
            "Has a server delete profiles for good: those of a service, as in shop, or\n"
            "of a selector, as in 'shop{env=\"test\"}'. Samples that match by their own\n"
            "labels go too. A TIME is as for \"pyrometer query\".",
        .tables = FLAG_TABLES(FLAGS({"from", .value_name = "TIME", .text = &request.flags.from,
                                     .help = "keep what is older"},
                                    {"until", .value_name = "TIME", .text = &request.flags.until,
                                     .help = "keep what is from this time on"}),
                              REMOTE_FLAGS(server)),
    };
    AUTO(arguments_deinit) struct arguments arguments = {0};
    TRY(admin_parse(&usage, argv, 1, &arguments));
    if (arguments.helped)
        return NULL;
    request.subject = arguments.rest.items[0];
    TRY(query_request_read_subject(&request));

    AUTO(buf_deinit) struct buf path = {0};
    buf_printf(&path, "/admin/delete");
    add_param(&path, "query", request.scope.selector);
    add_param(&path, "from", request.flags.from);
    add_param(&path, "until", request.flags.until);
    TRY(buf_error(&path));
    return command_server(&request.client, &server, buf_str(&path));
}

static struct pyro_error *run_compact(char **argv)
{
    AUTO(query_client_deinit) struct query_client client = {0};
    AUTO(remote_flags_deinit) struct remote_flags server = REMOTE_DEFAULTS;
    const struct usage usage = {
        .command = "admin compact",
        .synopsis = "[flags]",
        .description =
            "Has a server compact all that it holds and apply its retention now, and\n"
            "waits for that. A server does both unasked, so this is for after an import.",
        .tables = FLAG_TABLES(REMOTE_FLAGS(server)),
    };
    AUTO(arguments_deinit) struct arguments arguments = {0};
    TRY(admin_parse(&usage, argv, 0, &arguments));
    return arguments.helped ? NULL : command_server(&client, &server, "/admin/compact");
}

static struct pyro_error *run_admin(char **argv, int *status)
{
    (void)status;
    static const struct {
        const char *name;
        struct pyro_error *(*run)(char **argv);
    } subcommands[] = {
        {"check", admin_check}, {"backup", admin_backup}, {"migrate", admin_migrate},
        {"delete", run_delete}, {"compact", run_compact},
    };
    for (size_t i = 0; argv[0] && i < ARRAY_LEN(subcommands); i++)
        if (!strcmp(argv[0], subcommands[i].name))
            return subcommands[i].run(argv + 1);

    const struct usage usage = {
        .command = "admin",
        .synopsis = "check|backup|migrate|delete|compact ... [flags]",
        .description = "Looks after a server's data. Each has its own --help.\n\n"
                       "  check                    verify every checksum in a store\n"
                       "  backup DIR               copy a store, also while it is in use\n"
                       "  migrate                  copy a store into a cluster\n"
                       "  delete SERVICE|SELECTOR  have a server delete profiles\n"
                       "  compact                  have a server compact now",
        .tables = (const struct flag *const[]){NULL},
    };
    AUTO(arguments_deinit) struct arguments arguments = {0};
    pyro_error_destroy(options_parse(&usage, argv, &arguments)); // the flags are a subcommand's
    if (arguments.helped)
        return NULL;
    return error_new(PYRO_ERROR_INVALID,
                     "admin needs check, backup, migrate, delete or compact first, as "
                     "in \"pyrometer admin check\"");
}
COMMAND(run_admin, "admin", "Check, back up, migrate, delete or compact a server's data");
