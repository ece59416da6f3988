// pyrometer query services, and labels.
#include <string.h>

#include "cli/query_request.h"
#include "cli/query_type.h"
#include "cli/terminal.h"
#include "profile/series_labels.h"

enum {
    WIDEST_COLUMN = 48,
    MOST_VALUES_SHOWN = 10
};

static size_t column_width(size_t width, const char *text)
{
    return MAX(width, MIN(strlen(text), WIDEST_COLUMN));
}

static void print_row(const char *first, size_t width, const char *second)
{
    size_t characters = 0;
    for (const char *c = first; *c; c++)
        characters += (*c & 0xc0) != 0x80;
    terminal_print(first, SIZE_MAX, stdout);
    printf("%*s  ", (int)(width - MIN(width, characters)), "");
    terminal_print(second, SIZE_MAX, stdout);
    putchar('\n');
}

// Returns NULL when out of memory.
static json_t *json_of_names(struct name_list names)
{
    json_auto_t *list = json_array();
    for (size_t i = 0; i < names.len; i++)
        if (json_array_append_new(list, json_string(names.items[i])))
            return NULL;
    return json_incref(list);
}

static struct pyro_error *print_services_as_json(struct service_list services)
{
    json_auto_t *list = json_array();
    for (size_t i = 0; i < services.len; i++)
        if (json_array_append_new(list,
                                  json_pack("{s:s,s:o}", "service", services.items[i].service,
                                            "types", json_of_names(services.items[i].type_ids))))
            return error_no_memory();
    return query_print_json(json_incref(list));
}

static struct pyro_error *print_services(struct service_list services)
{
    size_t width = strlen("Service");
    for (size_t i = 0; i < services.len; i++)
        width = column_width(width, services.items[i].service);
    print_row("Service", width, "Types");
    for (size_t i = 0; i < services.len; i++) {
        AUTO(buf_deinit) struct buf types = {0};
        type_append_short_names(&types, services.items[i].type_ids);
        TRY(buf_error(&types));
        print_row(services.items[i].service, width, buf_str(&types));
    }
    return NULL;
}

// Narrows a list's scope to --type, if that is given.
static struct pyro_error *apply_type(struct query_request *request)
{
    if (!request->flags.type)
        return NULL;
    return query_request_require(request, LABEL_PROFILE_TYPE, request->scope.type_id);
}

struct pyro_error *run_query_services(struct query_request *request)
{
    struct name_list ids;
    if (request->flags.type)
        TRY(query_request_find_type(request, &ids));
    TRY(apply_type(request));
    struct service_list services;
    TRY(fetch_services(&request->client, &request->scope, &services));
    if (request->flags.json)
        return print_services_as_json(services);
    if (services.len)
        return print_services(services);
    log_info(request->log, "there are no profiles %s; --from looks further back",
             query_request_range_text(request) ?: "in range");
    return NULL;
}

static struct pyro_error *fetch_own_label_names(struct query_request *request,
                                                struct name_list *out)
{
    TRY(fetch_label_names(&request->client, &request->scope, out));
    size_t kept = 0;
    for (size_t i = 0; i < out->len; i++)
        if (strncmp(out->items[i], "__", 2) != 0)
            out->items[kept++] = out->items[i];
    out->len = kept;
    return NULL;
}

static struct pyro_error *print_labels_as_json(struct query_request *request,
                                               struct name_list names)
{
    json_auto_t *labels = json_object();
    for (size_t i = 0; i < names.len; i++) {
        struct name_list values;
        TRY(fetch_label_values(&request->client, &request->scope, names.items[i], &values));
        if (json_object_set_new(labels, names.items[i], json_of_names(values)))
            return error_no_memory();
    }
    return query_print_json(json_incref(labels));
}

static void append_some(struct buf *out, struct name_list names)
{
    for (size_t i = 0; i < MIN(names.len, MOST_VALUES_SHOWN); i++)
        buf_printf(out, "%s%s", i ? ", " : "", names.items[i]);
    if (names.len > MOST_VALUES_SHOWN)
        buf_printf(out, " and %zu more", names.len - MOST_VALUES_SHOWN);
}

static struct pyro_error *print_labels(struct query_request *request, struct name_list names)
{
    size_t width = strlen("Label");
    for (size_t i = 0; i < names.len; i++)
        width = column_width(width, names.items[i]);
    print_row("Label", width, "Values");
    for (size_t i = 0; i < names.len; i++) {
        struct name_list values;
        TRY(fetch_label_values(&request->client, &request->scope, names.items[i], &values));
        AUTO(buf_deinit) struct buf shown = {0};
        append_some(&shown, values);
        TRY(buf_error(&shown));
        print_row(names.items[i], width, buf_str(&shown));
    }
    return NULL;
}

static struct pyro_error *unknown_label(struct query_request *request)
{
    struct name_list names;
    TRY(fetch_own_label_names(request, &names));
    AUTO(buf_deinit) struct buf shown = {0};
    append_some(&shown, names);
    return error_new(PYRO_ERROR_NOT_FOUND, "%s has no label %s in this range, only %s",
                     request->subject, request->label, buf_str(&shown));
}

static struct pyro_error *print_values(struct query_request *request)
{
    struct name_list values;
    TRY(fetch_label_values(&request->client, &request->scope, request->label, &values));
    if (!values.len)
        return unknown_label(request);
    if (request->flags.json)
        return query_print_json(json_of_names(values));
    for (size_t i = 0; i < values.len; i++) {
        terminal_print(values.items[i], SIZE_MAX, stdout);
        putchar('\n');
    }
    return NULL;
}

struct pyro_error *run_query_labels(struct query_request *request)
{
    struct name_list names;
    TRY(query_request_find_type(request, &names));
    TRY(apply_type(request));
    if (request->label)
        return print_values(request);
    TRY(fetch_own_label_names(request, &names));
    return request->flags.json ? print_labels_as_json(request, names)
                               : print_labels(request, names);
}
