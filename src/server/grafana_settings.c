// SettingsService: named values in which Profiles Drilldown keeps a tenant's preferences.
#include <string.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "server/grafana.h"
#include "settings/v1/setting.pb-c.h"
#include "store/shelf.h"

enum {
    MAX_SETTINGS = 64,
    MAX_NAME_BYTES = 256,
    MAX_VALUE_BYTES = 64 << 10,
};

static struct shelf settings_of(const struct server *server, const struct rpc_call *call)
{
    return (struct shelf){server->store, {call->http->tenant, "setting"}};
}

static int compare_names(const void *left, const void *right)
{
    const struct document *a = left, *b = right;
    return strcmp(a->name, b->name);
}

struct pyro_error *grafana_get_settings(void *context, struct rpc_call *call, const void *request)
{
    (void)request;
    AUTO(shelf_deinit) struct shelf shelf = settings_of(context, call);
    AUTO(vec_deinit) document_list stored = {0};
    TRY(shelf_list(&shelf, &stored));
    vec_sort(&stored, compare_names);
    Settings__V1__GetSettingsResponse reply = SETTINGS__V1__GET_SETTINGS_RESPONSE__INIT;
    reply.n_settings = stored.len;
    reply.settings = message_list(&settings__v1__setting__descriptor, stored.len, &call->arena);
    if (!reply.settings)
        return error_no_memory();
    for (size_t i = 0; i < stored.len; i++) {
        reply.settings[i]->name = (char *)stored.items[i].name;
        reply.settings[i]->value = (char *)stored.items[i].value;
        reply.settings[i]->modifiedat = stored.items[i].time_ms;
    }
    return rpc_reply(call, &reply.base);
}

static struct pyro_error *check_text(const char *what, const char *text, size_t limit)
{
    size_t len = strlen(text);
    if (len > limit)
        return error_new(PYRO_ERROR_LIMIT, "a setting's %s may have at most %zu bytes", what,
                         limit);
    return utf8_valid(text, len)
               ? NULL
               : error_new(PYRO_ERROR_INVALID, "the setting's %s is not UTF-8", what);
}

static struct pyro_error *check_change(struct shelf *shelf, const Settings__V1__Setting *setting)
{
    AUTO(vec_deinit) document_list stored = {0};
    TRY(shelf_list(shelf, &stored));
    vec_each (former, &stored) {
        if (strcmp(former->name, setting->name) != 0)
            continue;
        if (former->time_ms <= setting->modifiedat)
            return NULL;
        return error_new(ERROR_EXISTS, "a newer value of the setting \"%s\" is stored already",
                         setting->name);
    }
    if (stored.len < MAX_SETTINGS)
        return NULL;
    return error_new(ERROR_EXHAUSTED, "a tenant may have at most %d settings; delete one",
                     MAX_SETTINGS);
}

struct pyro_error *grafana_set_setting(void *context, struct rpc_call *call, const void *request)
{
    const Settings__V1__Setting *given =
        ((const Settings__V1__SetSettingsRequest *)request)->setting;
    if (!given || !*given->name)
        return error_new(PYRO_ERROR_INVALID, "the request has no setting with a name");
    TRY(check_text("name", given->name, MAX_NAME_BYTES));
    TRY(check_text("value", given->value, MAX_VALUE_BYTES));

    AUTO(shelf_deinit) struct shelf shelf = settings_of(context, call);
    shelf_hold(&shelf);
    Settings__V1__Setting setting = *given;
    if (setting.modifiedat <= 0)
        setting.modifiedat = clock_wall_ns() / NS_PER_MS;
    TRY(check_change(&shelf, &setting));
    struct document document = {setting.name, setting.value, strlen(setting.value),
                                setting.modifiedat};
    TRY(shelf_put(&shelf, document, NULL));
    Settings__V1__SetSettingsResponse reply = SETTINGS__V1__SET_SETTINGS_RESPONSE__INIT;
    reply.setting = &setting;
    return rpc_reply(call, &reply.base);
}

struct pyro_error *grafana_delete_setting(void *context, struct rpc_call *call, const void *request)
{
    const char *name = ((const Settings__V1__DeleteSettingsRequest *)request)->name;
    if (!*name)
        return error_new(PYRO_ERROR_INVALID, "the request names no setting");
    AUTO(shelf_deinit) struct shelf shelf = settings_of(context, call);
    TRY(shelf_remove(&shelf, name));
    Settings__V1__DeleteSettingsResponse reply = SETTINGS__V1__DELETE_SETTINGS_RESPONSE__INIT;
    return rpc_reply(call, &reply.base);
}
