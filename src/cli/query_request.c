#include "cli/query_request.h"

#include <string.h>

#include "base/clock.h"
#include "base/trim.h"
#include "cli/query_type.h"
#include "format/escape.h"
#include "profile/series_labels.h"
#include "server/time_param.h"

#define DEFAULT_RANGE_MS (INT64_C(3600) * 1000)
#define MOST_SERVICES_NAMED 20

void query_request_deinit(struct query_request *request)
{
    query_client_deinit(&request->client);
    arena_deinit(&request->strings);
}

static struct pyro_error *read_time(const char *flag, const char *text, int64_t now_ns, int64_t *ms)
{
    int64_t ns = 0;
    TRY(error_wrap(time_param_parse_strictly(text, now_ns, &ns), "%s", flag));
    *ms = ns / NS_PER_MS;
    return NULL;
}

static struct pyro_error *read_range(const struct query_flags *flags, struct query_scope *scope)
{
    int64_t now_ns = clock_wall_ns() + NS_PER_MS; // so that a range up to now holds now
    TRY(read_time("--until", flags->until, now_ns, &scope->until_ms));
    scope->from_ms = scope->until_ms - DEFAULT_RANGE_MS;
    if (flags->from)
        TRY(read_time("--from", flags->from, now_ns, &scope->from_ms));
    scope->from_ms = MAX(scope->from_ms, 1); // the server takes 0 for no time at all
    if (scope->from_ms >= scope->until_ms)
        return error_new(PYRO_ERROR_INVALID, "--from must be earlier than --until");
    return NULL;
}

struct pyro_error *query_request_require(struct query_request *request, const char *label,
                                         const char *value)
{
    AUTO(buf_deinit) struct buf selector = {0};
    buf_printf(&selector, "{%s=", label);
    escape_json(&selector, value);
    buf_printf(&selector, ",%s", request->scope.selector + 1);
    TRY(buf_error(&selector));
    request->scope.selector = arena_strdup(&request->strings, buf_str(&selector));
    return request->scope.selector ? NULL : error_no_memory();
}

// The server reads the matchers, and says what is wrong with them.
struct pyro_error *query_request_read_subject(struct query_request *request)
{
    const char *matchers = strchr(request->subject, '{');
    char *name = arena_copy(&request->strings, request->subject, strcspn(request->subject, "{"));
    if (!name)
        return error_no_memory();
    request->service = trim_blanks(name);
    request->scope.selector = matchers ?: "{}";
    if (*request->service)
        return query_request_require(request, LABEL_SERVICE, request->service);
    return matchers ? NULL : error_new(PYRO_ERROR_INVALID, "the service's name is empty");
}

struct pyro_error *query_request_read(struct query_request *request)
{
    TRY(query_request_read_subject(request));
    return read_range(&request->flags, &request->scope);
}

const char *query_request_range_text(struct query_request *request)
{
    time_t from = request->scope.from_ms / 1000, until = request->scope.until_ms / 1000;
    struct tm parts;
    char start[32] = "", end[64] = "";
    strftime(start, sizeof start, "%F %T", localtime_r(&from, &parts));
    strftime(end, sizeof end, "%F %T %Z", localtime_r(&until, &parts));
    return arena_printf(&request->strings, "from %s to %s", start, end);
}

static struct pyro_error *unknown_service(const char *service, struct name_list known)
{
    AUTO(buf_deinit) struct buf names = {0};
    for (size_t i = 0; i < MIN(known.len, MOST_SERVICES_NAMED); i++)
        buf_printf(&names, "%s%s", i ? ", " : "", known.items[i]);
    if (known.len > MOST_SERVICES_NAMED)
        buf_printf(&names, " and %zu more, which \"pyrometer query services\" lists",
                   known.len - MOST_SERVICES_NAMED);
    return error_new(PYRO_ERROR_NOT_FOUND, "there is no service %s; the server has %s", service,
                     buf_str(&names));
}

static bool holds(struct name_list list, const char *name)
{
    for (size_t i = 0; i < list.len; i++)
        if (!strcmp(list.items[i], name))
            return true;
    return false;
}

static struct pyro_error *explain_absence(struct query_request *request)
{
    struct query_scope ever = {request->scope.selector, .from_ms = 1, .until_ms = INT64_MAX};
    struct name_list services;
    TRY(fetch_label_values(&request->client, &ever, LABEL_SERVICE, &services));
    if (services.len)
        return error_new(PYRO_ERROR_NOT_FOUND,
                         "%s has no profiles %s, but has at other times; set --from and --until",
                         request->subject, query_request_range_text(request) ?: "in range");
    ever.selector = "{}";
    TRY(fetch_label_values(&request->client, &ever, LABEL_SERVICE, &services));
    if (!services.len)
        return error_new(PYRO_ERROR_NOT_FOUND, "%s has no profiles yet, or none for this tenant",
                         request->client.remote.shown_url);
    if (*request->service && !holds(services, request->service))
        return unknown_service(request->service, services);
    return error_new(PYRO_ERROR_NOT_FOUND,
                     "no profile matches %s; \"pyrometer query labels\" lists what there is",
                     request->subject);
}

struct pyro_error *query_request_find_type(struct query_request *request, struct name_list *ids)
{
    TRY(fetch_label_values(&request->client, &request->scope, LABEL_PROFILE_TYPE, ids));
    if (!ids->len)
        return explain_absence(request);
    return error_wrap(type_choose(request->flags.type, *ids, &request->scope.type_id), "%s",
                      request->subject);
}

struct pyro_error *query_print_json(json_t *value)
{
    json_auto_t *owned = value;
    AUTO_FREE char *text = owned ? json_dumps(owned, JSON_COMPACT) : NULL;
    if (!text)
        return error_no_memory();
    puts(text);
    return NULL;
}
