// pyrometer diff: what changed between two sets of profiles, from files or from a server.
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/diff_report.h"
#include "cli/query_request.h"
#include "cli/remote_flags.h"
#include "format/profile_file.h"

static const char description[] =
    "Ranks the functions that account for a change.\n\n"
    "BEFORE and AFTER are each a file, a folder with a file for each run, or a query as for\n"
    "\"pyrometer query\", such as 'shop{version=\"1.4\"}'. The exit status is 1 if --fail-above\n"
    "finds a regression, and 2 after an error.";

struct diff {
    struct query_request queries[SIDES];
    VEC(struct pyro_profile *) runs[SIDES];
    struct remote_flags server;
    const char *type;
    double requests[SIDES];
    struct arena arena;
};

static void diff_deinit(struct diff *diff)
{
    for (size_t side = 0; side < SIDES; side++) {
        query_request_deinit(&diff->queries[side]);
        vec_each (run, &diff->runs[side])
            profile_destroy(*run);
        vec_deinit(&diff->runs[side]);
    }
    remote_flags_deinit(&diff->server);
    arena_deinit(&diff->arena);
}

static bool is_query(const char *word)
{
    if (!strcmp(word, "-") || !access(word, F_OK))
        return false;
    return strchr(word, '{') || !(strchr(word, '/') || format_ending_len(word));
}

static struct pyro_error *add_file(struct diff *diff, size_t side, const char *path)
{
    AUTO(profile_list_deinit) profile_list profiles = {0};
    enum profile_format format;
    TRY(profile_file_read(path, &(struct read_options){.log = diff->queries->log}, &profiles,
                          &format));
    if (!vec_push(&diff->runs[side], NULL))
        return error_no_memory();
    struct pyro_profile **run = &diff->runs[side].items[diff->runs[side].len - 1];
    return error_wrap(profile_list_join(&profiles, run), "%s", path);
}

DEFINE_RELEASE(folder_release, DIR, closedir)

static struct pyro_error *add_files(struct diff *diff, size_t side, const char *path)
{
    DIR *opened = opendir(path);
    if (!opened)
        return add_file(diff, side, path);
    AUTO(folder_release) DIR *folder = opened;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *file = arena_printf(&diff->arena, "%s/%s", path, entry->d_name);
        struct stat status;
        if (!file)
            return error_no_memory();
        if (*entry->d_name != '.' && !stat(file, &status) && S_ISREG(status.st_mode))
            TRY(add_file(diff, side, file));
    }
    return diff->runs[side].len ? NULL : error_new(PYRO_ERROR_NOT_FOUND, "%s has no files", path);
}

static struct pyro_error *prepare_query(struct diff *diff, size_t side)
{
    struct query_request *query = &diff->queries[side];
    struct remote_options options = remote_flags_options(&diff->server);
    TRY(query_request_read(query));
    TRY(remote_server_init(&query->client.remote, &options));
    struct pyro_error *error = query_request_find_type(query, &(struct name_list){0});
    return strchr(query->subject, '{')
               ? error
               : error_wrap(error, "there is no file %s, so it is taken for a service",
                            query->subject);
}

static struct pyro_error *add_merge(struct diff *diff, size_t side)
{
    struct query_request *query = &diff->queries[side];
    TRY(prepare_query(diff, side));
    if (!vec_push(&diff->runs[side], NULL))
        return error_no_memory();
    struct pyro_profile **run = diff->runs[side].items;
    TRY(fetch_profile(&query->client, &query->scope, run));
    if (!*run)
        return error_new(PYRO_ERROR_NOT_FOUND, "%s has no samples", query->subject);
    (*run)->period = (*run)->duration_ns = 0; // they are nominal
    diff->type = profile_string(*run, (*run)->types.items->type);
    return NULL;
}

static struct pyro_error *explain(struct diff *diff, Pyrometer__V1__Explanation *out)
{
    struct query_request *before = &diff->queries[BEFORE], *after = &diff->queries[AFTER];
    if (is_query(before->subject) && is_query(after->subject)) {
        TRY(prepare_query(diff, AFTER));
        before->flags.type = after->scope.type_id;
        TRY(prepare_query(diff, BEFORE));
        return fetch_explanation(&after->client, &before->scope, &after->scope, diff->requests,
                                 out);
    }
    struct run_list runs[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        const char *word = diff->queries[side].subject;
        TRY(is_query(word) ? add_merge(diff, side) : add_files(diff, side, word));
        runs[side] = (struct run_list){diff->runs[side].items, diff->runs[side].len};
    }
    struct change change;
    TRY(change_of_runs(runs, diff->type, diff->requests, &diff->arena, &change));
    return explanation_of(&change, &diff->arena, out);
}

static struct pyro_error *read_limit(const char *text, double *percent)
{
    char *rest;
    *percent = strtod(text, &rest);
    if (rest == text || (*rest && strcmp(rest, "%") != 0) || !(*percent >= 0))
        return error_new(PYRO_ERROR_INVALID, "--fail-above: \"%s\" is no percentage", text);
    return NULL;
}

struct diff_flags {
    const char *requests, *fail_above;
    bool json, markdown;
};

static struct pyro_error *compare(struct diff *diff, const struct diff_flags *flags,
                                  const struct arguments *arguments, int *status)
{
    if (arguments->rest.len != SIDES || (flags->json && flags->markdown))
        return error_new(PYRO_ERROR_INVALID,
                         "write it as: pyrometer diff BEFORE AFTER [--json | --markdown]");
    double limit = 0;
    TRY(flags->fail_above ? read_limit(flags->fail_above, &limit) : NULL);
    TRY(error_wrap(requests_parse(flags->requests, diff->requests), "--requests"));
    struct query_flags *before = &diff->queries[BEFORE].flags, *after = &diff->queries[AFTER].flags;
    before->from = before->from ?: before->until ? NULL : after->from;
    before->until = before->until ?: after->until;
    for (size_t side = 0; side < SIDES; side++) {
        struct query_request *query = &diff->queries[side];
        query->subject = arguments->rest.items[side];
        query->client.log = query->log = &arguments->log;
        query->flags.type = diff->type;
    }
    if (!vec_push(&diff->server.headers, (char *)ACCEPT_ANY_LABEL))
        return error_no_memory();

    Pyrometer__V1__Explanation explanation;
    TRY(explain(diff, &explanation));
    TRY(diff_report_print(&explanation, flags->json       ? REPORT_JSON
                                        : flags->markdown ? REPORT_MARKDOWN
                                                          : REPORT_TEXT));
    *status = flags->fail_above && explanation.regression_percent > limit;
    if (*status)
        log_at(&arguments->log, LOG_LEVEL_ERROR,
               "a regression of %.1f%% is above the limit of %g%%", explanation.regression_percent,
               limit);
    return NULL;
}

static struct pyro_error *run_diff(char **argv, int *status)
{
    AUTO(diff_deinit) struct diff diff = {.server = REMOTE_DEFAULTS};
    struct query_flags *before = &diff.queries[BEFORE].flags, *after = &diff.queries[AFTER].flags;
    after->until = "now";
    struct diff_flags own = {0};
    const struct flag *flags =
        FLAGS({"fail-above", .value_name = "PERCENT", .text = &own.fail_above,
               .help = "fail if significant increases add more than this to the total"},
              {"requests", .value_name = "N,N", .text = &own.requests,
               .help = "how much work each side did, to tell load from a slowdown"},
              {"type", .value_name = "TYPE", .text = &diff.type,
               .help = "such as alloc_space (default: CPU time, or the file's own)"},
              {"json", .help = "print JSON", .boolean = &own.json},
              {"markdown", .help = "print Markdown", .boolean = &own.markdown},
              {"from", .value_name = "TIME", .text = &after->from,
               .help = "the start of the queries' range (default: an hour before its end)"},
              {"until", .value_name = "TIME", .text = &after->until, .help = "its end"},
              {"before-from", .value_name = "TIME", .text = &before->from,
               .help = "the start for BEFORE, if that differs"},
              {"before-until", .value_name = "TIME", .text = &before->until, .help = "its end"});
    const struct usage usage = {
        .command = "diff",
        .synopsis = "BEFORE AFTER [flags]",
        .description = description,
        .tables = (const struct flag *const[]){flags, REMOTE_FLAGS(diff.server), NULL},
    };
    AUTO(arguments_deinit) struct arguments arguments = {0};
    *status = 2; // after any error, as 1 means a regression
    TRY(options_parse(&usage, argv, &arguments));
    if (!arguments.helped)
        return compare(&diff, &own, &arguments, status);
    *status = 0;
    return NULL;
}
COMMAND(run_diff, "diff", "Say what changed between two profiles or queries");
