#include "cli/server_credentials.h"

#include <string.h>

#include "format/secret_file.h"
#include "store/tenant_name.h"

struct entry {
    const struct yaml_node *node;
    const char *folder;
    struct arena *arena;
};

// A misspelt key, such as that of the tenant, would grant more than was meant.
static struct pyro_error *check_keys(const struct yaml_node *node)
{
    static const char *const keys[] = {"token",         "token-file", "username", "password",
                                       "password-file", "tenant",     "allow"};
    TRY(yaml_expect(node, YAML_MAP, "a credential"));
    for (size_t i = 0; i < node->len; i++) {
        const char *key = node->keys[i]->text;
        size_t known = 0;
        while (known < ARRAY_LEN(keys) && strcmp(keys[known], key) != 0)
            known++;
        if (known == ARRAY_LEN(keys))
            return yaml_fault(node->keys[i],
                              "a credential has no such key; use token or token-file, or username "
                              "with password or password-file, and allow and tenant");
        if (strcmp(key, "allow") != 0) {
            TRY(yaml_expect(node->items[i], YAML_TEXT, key));
            if (!*node->items[i]->text)
                return yaml_fault(node->keys[i], "%s is empty", key);
        }
    }
    return NULL;
}

static struct pyro_error *read_secret_file(const struct entry *entry, const char *name,
                                           const char **out)
{
    const char *path =
        *name == '/' ? name : arena_printf(entry->arena, "%s/%s", entry->folder, name);
    AUTO(buf_deinit) struct buf secret = {0};
    TRY(path ? secret_file_read(path, &secret) : error_no_memory());
    *out = arena_copy(entry->arena, secret.data, secret.len);
    return *out ? NULL : error_no_memory();
}

// Leaves NULL if the entry has neither key.
static struct pyro_error *read_secret(const struct entry *entry, const char *key,
                                      const char *file_key, const char **out)
{
    const struct yaml_node *value = yaml_get(entry->node, key);
    const struct yaml_node *file = yaml_get(entry->node, file_key);
    if (value && file)
        return yaml_fault(file, "give %s or %s, not both", key, file_key);
    *out = value ? value->text : NULL;
    return file ? error_wrap(read_secret_file(entry, file->text, out), "line %zu", file->line)
                : NULL;
}

static struct pyro_error *read_proof(const struct entry *entry, struct credential *out)
{
    const char *token = NULL, *password = NULL;
    const struct yaml_node *user = yaml_get(entry->node, "username");
    TRY(read_secret(entry, "token", "token-file", &token));
    TRY(read_secret(entry, "password", "password-file", &password));
    if (token ? user || password : !user || !password)
        return yaml_fault(entry->node, "a credential has either a token, or a username and a "
                                       "password");
    if (user && strchr(user->text, ':'))
        return yaml_fault(user, "a username cannot hold a colon");
    out->is_basic = !token;
    out->secret = token ? token : arena_printf(entry->arena, "%s:%s", user->text, password);
    return out->secret ? NULL : error_no_memory();
}

static struct pyro_error *read_rights(const struct yaml_node *node, unsigned *rights)
{
    if (node->kind == YAML_LIST) {
        for (size_t i = 0; i < node->len; i++)
            TRY(read_rights(node->items[i], rights));
    } else if (!strcmp(node->text, "read")) {
        *rights |= RIGHT_READ;
    } else if (!strcmp(node->text, "write")) {
        *rights |= RIGHT_WRITE;
    } else if (!strcmp(node->text, "admin")) {
        *rights |= RIGHT_ADMIN;
    } else {
        return yaml_fault(node,
                          "allow takes read, write or admin, or a list such as [read, write]");
    }
    return NULL;
}

static struct pyro_error *read_credential(const struct entry *entry, struct auth *auth)
{
    struct credential credential = {.secret = ""};
    TRY(check_keys(entry->node));
    TRY(read_proof(entry, &credential));
    const struct yaml_node *allow = yaml_get(entry->node, "allow");
    TRY(allow ? read_rights(allow, &credential.rights) : NULL);
    if (!credential.rights)
        return yaml_fault(entry->node, "this credential allows nothing; add \"allow: write\", read "
                                       "or admin");
    const struct yaml_node *tenant = yaml_get(entry->node, "tenant");
    if (tenant) {
        TRY(error_wrap(tenant_name_check(tenant->text), "line %zu", tenant->line));
        credential.tenant = tenant->text;
    }
    vec_each (earlier, &auth->credentials)
        if (earlier->is_basic == credential.is_basic && !strcmp(earlier->secret, credential.secret))
            return yaml_fault(entry->node, "an earlier credential has the same secret");
    return vec_push(&auth->credentials, credential) ? NULL : error_no_memory();
}

struct pyro_error *server_credentials_read(const struct yaml_node *list, const char *folder,
                                           struct arena *arena, struct auth *out)
{
    TRY(yaml_expect(list, YAML_LIST, "credentials"));
    if (!list->len)
        return yaml_fault(list, "credentials lists none; add one, or remove the key to let "
                                "everyone in");
    for (size_t i = 0; i < list->len; i++)
        TRY(read_credential(&(struct entry){list->items[i], folder, arena}, out));
    return NULL;
}
