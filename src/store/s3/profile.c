#include "store/s3/profile.h"

#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/trim.h"

enum {
    MAX_FILE_BYTES = 1 << 20
};

const char *aws_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *aws_domain(const char *region)
{
    return strncmp(region, "cn-", 3) ? "amazonaws.com" : "amazonaws.com.cn";
}

static void take_setting(struct aws_profile *profile, const char *name, const char *value)
{
    const struct {
        const char *name, **to;
    } known[] = {{"aws_access_key_id", &profile->key_id},
                 {"aws_secret_access_key", &profile->secret},
                 {"aws_session_token", &profile->token},
                 {"role_arn", &profile->role_arn},
                 {"web_identity_token_file", &profile->token_file},
                 {"role_session_name", &profile->session_name},
                 {"region", &profile->region},
                 {"endpoint_url", &profile->endpoint}};
    for (size_t i = 0; i < ARRAY_LEN(known); i++)
        if (*value && !strcasecmp(name, known[i].name))
            *known[i].to = value;
}

// "[name]", which the config file spells "[profile name]".
static bool is_heading_of(char *line, const char *wanted)
{
    line[strcspn(line, "]")] = '\0';
    char *name = trim_blanks(line + 1);
    if (!strncmp(name, "profile ", strlen("profile ")))
        name = trim_blanks(name + strlen("profile "));
    return !strcmp(name, wanted);
}

// A comment may follow a value after a blank.
static char *without_comment(char *value)
{
    for (char *at = value; *at; at++)
        if (strchr(" \t", *at) && (at[1] == '#' || at[1] == ';'))
            *at = at[1] = '\0';
    return trim_blanks(value);
}

// Returns whether the text has the profile.
static bool read_profile(char *text, const char *wanted, struct aws_profile *out)
{
    bool is_inside = false, was_found = false;
    text += strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
    for (char *line; (line = strsep(&text, "\r\n"));) {
        line = trim_blanks(line);
        if (*line == '[')
            was_found |= is_inside = is_heading_of(line, wanted);
        char *name = strsep(&line, "=");
        if (is_inside && line)
            take_setting(out, trim_blanks(name), without_comment(line));
    }
    return was_found;
}

struct pyro_error *aws_profile_read(struct arena *arena, struct aws_profile *out)
{
    static const char *const files[][2] = {{"AWS_CONFIG_FILE", "config"}, // the later one wins
                                           {"AWS_SHARED_CREDENTIALS_FILE", "credentials"}};
    const char *named = aws_variable("AWS_PROFILE");
    bool was_found = false;
    *out = (struct aws_profile){0};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        const char *path =
            aws_variable(files[i][0])
                ?: arena_printf(arena, "%s/.aws/%s", getenv("HOME") ?: "", files[i][1]);
        if (path && access(path, F_OK))
            continue;
        AUTO(buf_deinit) struct buf content = {0};
        TRY(path ? file_read(path, MAX_FILE_BYTES, &content) : error_no_memory());
        if (strlen(buf_str(&content)) < content.len)
            return error_new(PYRO_ERROR_INVALID, "%s is not text in UTF-8; save it as that", path);
        char *text = arena_strdup(arena, buf_str(&content));
        if (!text)
            return error_no_memory();
        was_found |= read_profile(text, named ?: "default", out);
    }
    if (named && !was_found)
        return error_new(PYRO_ERROR_INVALID,
                         "AWS_PROFILE is \"%s\", which neither ~/.aws/credentials nor "
                         "~/.aws/config has",
                         named);
    return NULL;
}
