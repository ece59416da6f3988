// pyrometer query top, and export.
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "cli/query_request.h"
#include "cli/query_type.h"
#include "cli/terminal.h"
#include "format/profile_file.h"
#include "profile/profile_type.h"
#include "profile/value_text.h"

#define LONGEST_NAME 200

/** What a merge is of, and what it comes to. */
struct summary {
    struct profile_type type;
    const char *title; // "shop cpu"
    bool is_average;
    int64_t total;
};

static struct pyro_error *begin_summary(struct query_request *request, struct summary *out)
{
    struct name_list ids;
    TRY(query_request_find_type(request, &ids));
    TRY(profile_type_parse(request->scope.type_id, &request->strings, &out->type));
    AUTO(buf_deinit) struct buf name = {0};
    type_append_short_name(&name, request->scope.type_id, ids);
    if (!request->flags.type && strcmp(out->type.sample_type, "cpu") != 0)
        log_info(request->log,
                 "%s has no type cpu in this range, so this is %s; --type picks another",
                 request->subject, buf_str(&name));
    out->is_average = profile_type_is_in_use(out->type.sample_type);
    out->title = arena_printf(&request->strings, "%s %s", request->subject, buf_str(&name));
    return out->title ? buf_error(&name) : error_no_memory();
}

// Returns a line such as "shop cpu: 2.50 s in all from ... to ...", or NULL when out of memory.
static const char *summary_text(struct query_request *request, const struct summary *summary)
{
    const char *range = query_request_range_text(request);
    return !range ? NULL
                  : arena_printf(&request->strings, "%s: %s %s %s", summary->title,
                                 value_text(summary->total, summary->type.sample_unit).text,
                                 summary->is_average ? "on average" : "in all", range);
}

// Returns NULL when out of memory.
static json_t *summary_json(const struct query_request *request, const struct summary *summary)
{
    const struct query_scope *scope = &request->scope;
    return json_pack("{s:s,s:s,s:b,s:I,s:I,s:I}", "type", scope->type_id, "unit",
                     summary->type.sample_unit, "averaged", summary->is_average, "from",
                     (json_int_t)scope->from_ms, "until", (json_int_t)scope->until_ms, "total",
                     (json_int_t)summary->total);
}

static struct pyro_error *print_top_as_json(const struct query_request *request,
                                            const struct summary *summary, const top_reply *top)
{
    json_auto_t *whole = summary_json(request, summary), *rows = json_array();
    bool failed = json_object_set_new(whole, "functionCount", json_integer(top->function_count)) ||
                  json_object_set(whole, "functions", rows);
    for (size_t i = 0; i < top->n_functions && !failed; i++) {
        const Pyrometer__V1__Function *function = top->functions[i];
        failed = json_array_append_new(rows, json_pack("{s:s,s:I,s:I}", "name", function->name,
                                                       "self", (json_int_t)function->self, "total",
                                                       (json_int_t)function->total));
    }
    return query_print_json(failed ? NULL : json_incref(whole));
}

static void print_cost(int64_t value, const struct summary *summary)
{
    printf("%11s %5.1f%%  ", value ? value_text(value, summary->type.sample_unit).text : "0",
           summary->total ? 100.0 * (double)value / (double)summary->total : 0);
}

static struct pyro_error *print_top(struct query_request *request, const struct summary *summary,
                                    const top_reply *top)
{
    const char *heading = summary_text(request, summary);
    if (!heading)
        return error_no_memory();
    terminal_print(heading, SIZE_MAX, stdout);
    printf("\n\n%11s%9s%11s%9s%s\n", "Self", "", "Total", "", "Function");
    for (size_t i = 0; i < top->n_functions; i++) {
        print_cost(top->functions[i]->self, summary);
        print_cost(top->functions[i]->total, summary);
        terminal_print(top->functions[i]->name, LONGEST_NAME, stdout);
        putchar('\n');
    }
    if (top->function_count > (int64_t)top->n_functions)
        printf("\n%zu of %" PRId64 " functions; --limit 0 shows all.\n", top->n_functions,
               top->function_count);
    return NULL;
}

static int compare_totals(const void *left, const void *right)
{
    const Pyrometer__V1__Function *a = *(Pyrometer__V1__Function *const *)left,
                                  *b = *(Pyrometer__V1__Function *const *)right;
    return COMPARE(b->total, a->total) ?: COMPARE(b->self, a->self) ?: strcmp(a->name, b->name);
}

struct pyro_error *run_query_top(struct query_request *request)
{
    const struct query_flags *flags = &request->flags;
    bool by_total = !strcmp(flags->sort, "total");
    if (!by_total && strcmp(flags->sort, "self") != 0)
        return error_new(PYRO_ERROR_INVALID, "--sort takes self or total");
    struct summary summary = {0};
    TRY(begin_summary(request, &summary));
    top_reply *top;
    TRY(fetch_top(&request->client, &request->scope, by_total ? 0 : flags->limit, &top));
    if (by_total && top->n_functions) // the server ranks by self
        qsort(top->functions, top->n_functions, sizeof(Pyrometer__V1__Function *), compare_totals);
    if (flags->limit)
        top->n_functions = MIN(top->n_functions, (size_t)flags->limit);
    summary.total = top->total;
    summary.is_average = top->averaged;
    return flags->json ? print_top_as_json(request, &summary, top)
                       : print_top(request, &summary, top);
}

static struct pyro_error *write_export(struct query_request *request, const struct summary *summary,
                                       struct pyro_profile *profile)
{
    const struct query_scope *scope = &request->scope;
    profile->time_ns = scope->from_ms * NS_PER_MS;
    profile->duration_ns = (scope->until_ms - scope->from_ms) * NS_PER_MS;
    const char *title = arena_printf(&request->strings, "%s%s", summary->title,
                                     summary->is_average ? ", on average" : "");
    if (!title)
        return error_no_memory();
    return profile_file_write(profile, request->flags.output,
                              &(struct write_options){.title = title});
}

struct pyro_error *run_query_export(struct query_request *request)
{
    const char *path = request->flags.output;
    if (request->flags.json && !strcmp(path, "-"))
        return error_new(
            PYRO_ERROR_INVALID,
            "--json and -o - would share stdout; for JSON, write a .speedscope.json file");
    TRY(profile_file_check(path));
    struct summary summary = {0};
    TRY(begin_summary(request, &summary));
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(fetch_profile(&request->client, &request->scope, &profile));
    if (!profile || !profile->types.len)
        return error_new(PYRO_ERROR_NOT_FOUND, "%s has no samples %s", summary.title,
                         query_request_range_text(request) ?: "in range");
    summary.total = profile_total(profile, 0);
    TRY(write_export(request, &summary, profile));
    if (request->flags.json)
        return query_print_json(summary_json(request, &summary));
    if (strcmp(path, "-") != 0)
        log_info(request->log, "wrote %s, with %s", path,
                 summary_text(request, &summary) ?: summary.title);
    return NULL;
}
