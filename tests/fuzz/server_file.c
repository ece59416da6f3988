// The server's file, and then a caller's headers against the credentials in it. The input is the
// file, a NUL, the Authorization header, a NUL and the tenant.
#include <string.h>

#include "cli/config_file.h"
#include "cli/server_credentials.h"

static struct pyro_error *read_file(const char *text, struct arena *arena, struct auth *auth)
{
    const struct yaml_node *root;
    TRY(yaml_read(text, strlen(text), arena, &root));
    TRY(config_expand(root, &(struct log){0}, arena, &root));
    AUTO(vec_deinit) setting_list settings = {0};
    TRY(config_flatten("root", root, "file", arena, &settings));
    const struct yaml_node *list = yaml_get(root, "credentials");
    for (size_t i = 0; list && i < list->len; i++)
        if (yaml_get(list->items[i], "token-file") || yaml_get(list->items[i], "password-file"))
            return NULL; // the input must not choose files to open
    return list ? server_credentials_read(list, ".", arena, auth) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO(http_request_deinit) struct http_request request = {0};
    AUTO(http_response_deinit) struct http_response response = {0};
    AUTO(auth_deinit) struct auth auth = {0};
    const char *text = arena_copy(&request.strings, data, len), *end = text + len;
    pyro_error_destroy(read_file(text, &request.strings, &auth));

    static const char *const names[] = {"Authorization", "X-Scope-OrgID"};
    for (size_t i = 0; i < ARRAY_LEN(names) && (text += strlen(text) + 1) <= end; i++)
        if (!vec_push(&request.headers, (struct http_field){names[i], text}))
            abort();
    bool admitted = auth_admit(&auth, RIGHT_READ, &request, &response);
    if (admitted ? !request.tenant : response.status < 400)
        abort();
    if (admitted && auth.credentials.len && !request.headers.len)
        abort();
    return 0;
}
