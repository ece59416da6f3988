// pyrometer query: asks a server what it holds, for people and for scripts.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/query_request.h"
#include "cli/remote_flags.h"

static const struct subcommand {
    const char *name, *synopsis;
    size_t least_words, most_words; // after the name
    bool writes_file;
    struct pyro_error *(*run)(struct query_request *request);
} subcommands[] = {
    {"services", "[SELECTOR]", 0, 1, false, run_query_services},
    {"labels", "[SERVICE [LABEL]]", 0, 2, false, run_query_labels},
    {"top", "SERVICE", 1, 1, false, run_query_top},
    {"export", "SERVICE -o FILE", 1, 1, true, run_query_export},
};

static const char description[] =
    "Asks a server about its profiles.\n\n"
    "  services [SELECTOR]       the services, and their profile types\n"
    "  labels [SERVICE [LABEL]]  the labels, or every value of one\n"
    "  top SERVICE               the functions that cost the most\n"
    "  export SERVICE -o FILE    the merged profile, as .svg, .html, .pb.gz, .folded or\n"
    "                            .speedscope.json; - is folded text on stdout\n\n"
    "SERVICE is a name, a name with matchers, or a selector: shop, 'shop{env=\"prod\"}' or\n"
    "'{region=~\"eu-.*\"}'. A TIME is so long ago (15m, now-2d), a timestamp such as\n"
    "2024-01-31T12:00:00Z, or Unix seconds. In-use types, such as inuse_space, are averaged\n"
    "over time and summed over instances.";

static struct pyro_error *find_subcommand(const string_list *words, const struct query_flags *flags,
                                          const struct subcommand **out)
{
    for (size_t i = 0; words->len && i < ARRAY_LEN(subcommands); i++) {
        const struct subcommand *found = &subcommands[i];
        if (strcmp(words->items[0], found->name) != 0)
            continue;
        if (words->len - 1 < found->least_words || words->len - 1 > found->most_words ||
            found->writes_file != (flags->output != NULL))
            return error_new(PYRO_ERROR_INVALID, "write it as: pyrometer query %s %s", found->name,
                             found->synopsis);
        *out = found;
        return NULL;
    }
    return error_new(
        PYRO_ERROR_INVALID,
        "query needs services, labels, top or export, as in \"pyrometer query top shop\"");
}

static struct pyro_error *answer(struct query_request *request, struct remote_flags *server,
                                 const string_list *words)
{
    const struct subcommand *subcommand = subcommands;
    TRY(find_subcommand(words, &request->flags, &subcommand));
    request->subject = words->len > 1 ? words->items[1] : "{}";
    request->label = words->len > 2 ? words->items[2] : NULL;
    TRY(query_request_read(request));

    if (!vec_push(&server->headers, (char *)ACCEPT_ANY_LABEL))
        return error_no_memory();
    struct remote_options options = remote_flags_options(server);
    TRY(remote_server_init(&request->client.remote, &options));
    TRY(subcommand->run(request));
    return fflush(stdout) || ferror(stdout) ? error_errno(errno, "writing to stdout") : NULL;
}

static struct pyro_error *run_query(char **argv, int *status)
{
    (void)status;
    AUTO(query_request_deinit)
    struct query_request request = {.flags = {.until = "now", .sort = "self", .limit = 20}};
    AUTO(remote_flags_deinit) struct remote_flags server = REMOTE_DEFAULTS;
    struct query_flags *own = &request.flags;
    const struct flag *flags = FLAGS(
        {"type", .value_name = "TYPE", .text = &own->type,
         .help = "a name that \"services\" lists, or a whole ID (default: CPU time)"},
        {"from", .value_name = "TIME", .text = &own->from,
         .help = "the start of the range (default: an hour before its end)"},
        {"until", .value_name = "TIME", .text = &own->until, .help = "the end of the range"},
        {"json", .help = "print JSON, with exact values", .boolean = &own->json},
        {"limit", .value_name = "N", .integer = &own->limit, .max = INT32_MAX,
         .help = "how many functions top shows; 0 for all"},
        {"sort", .value_name = "COLUMN", .text = &own->sort, .help = "self or total, for top"},
        {"output", 'o', "FILE", "the file that export writes", .text = &own->output});
    const struct usage usage = {
        .command = "query",
        .synopsis = "services|labels|top|export ... [flags]",
        .description = description,
        .tables = (const struct flag *const[]){flags, REMOTE_FLAGS(server), NULL},
    };
    AUTO(arguments_deinit) struct arguments arguments = {0};
    TRY(options_parse(&usage, argv, &arguments));
    request.client.log = request.log = &arguments.log;
    return arguments.helped ? NULL : answer(&request, &server, &arguments.rest);
}
COMMAND(run_query, "query", "Ask a server for services, labels, top functions or a profile");
