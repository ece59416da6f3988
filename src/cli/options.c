#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/clock.h"

struct known_flag {
    const struct flag *flag;
    bool given; // as a flag or a variable
};

struct parser {
    const struct usage *usage;
    VEC(struct known_flag) flags;
    struct arguments *out;
    const char *log_level;
    bool silent;
};

static void parser_deinit(struct parser *parser)
{
    vec_deinit(&parser->flags);
}

static struct pyro_error *parse_boolean(const char *value, bool *out)
{
    static const char *const words[] = {"false", "true", "0",   "1",   "f",
                                        "t",     "no",   "yes", "off", "on"};
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (!strcasecmp(value, words[i])) {
            *out = i % 2;
            return NULL;
        }
    }
    return error_new(PYRO_ERROR_INVALID, "\"%s\" is neither true nor false", value);
}

static struct pyro_error *parse_integer(const char *value, int64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoll(value, &end, 10);
    if (end == value || *end || errno)
        return error_new(PYRO_ERROR_INVALID, "\"%s\" is not a whole number", value);
    return NULL;
}

static struct pyro_error *set_number(const struct flag *flag, const char *value)
{
    int64_t number;
    TRY(flag->integer ? parse_integer(value, &number) : duration_parse(value, &number));
    if ((flag->min || flag->max) && (number < flag->min || number > flag->max)) {
        if (flag->duration_ns)
            return error_new(PYRO_ERROR_INVALID, "%s is out of range; use %gs to %gs", value,
                             (double)flag->min / NS_PER_SEC, (double)flag->max / NS_PER_SEC);
        return error_new(PYRO_ERROR_INVALID, "%s is out of range; use %" PRId64 " to %" PRId64,
                         value, flag->min, flag->max);
    }
    *(flag->integer ? flag->integer : flag->duration_ns) = number;
    return NULL;
}

static struct pyro_error *set_flag(const struct flag *flag, char *value)
{
    if (flag->boolean)
        return parse_boolean(value, flag->boolean);
    if (flag->list)
        return vec_push(flag->list, value) ? NULL : error_no_memory();
    if (!flag->text)
        return set_number(flag, value);
    *flag->text = value;
    return NULL;
}

// Returns the value of the first variable that is set for the flag, and leaves its name in `name`.
static char *find_variable(const struct flag *flag, char name[static 128])
{
    static const char *const prefixes[] = {"PYROMETER_", "PYROSCOPE_"};
    for (size_t i = 0; i < ARRAY_LEN(prefixes) + (flag->variable != NULL); i++) {
        if (i < ARRAY_LEN(prefixes))
            snprintf(name, 128, "%s%s", prefixes[i], flag->name);
        else
            snprintf(name, 128, "%s", flag->variable);
        for (char *c = name; *c; c++)
            *c = *c == '-' || *c == '.' ? '_' : (char)toupper((unsigned char)*c);
        char *value = getenv(name);
        if (value && *value)
            return value;
    }
    return NULL;
}

static struct pyro_error *set_from_environment(struct parser *parser, struct known_flag *known)
{
    const struct flag *flag = known->flag;
    char name[128];
    char *value = find_variable(flag, name);
    if (!value)
        return NULL;
    known->given = true;
    if (!flag->list)
        return error_wrap(set_flag(flag, value), "%s", name);
    char *items = arena_strdup(&parser->out->strings, value);
    if (!items)
        return error_no_memory();
    for (char *item; (item = strsep(&items, ","));)
        if (*item)
            TRY(set_flag(flag, item));
    return NULL;
}

static void print_flag(const struct flag *flag)
{
    AUTO(buf_deinit) struct buf left = {0};
    if (flag->letter)
        buf_printf(&left, "-%c, ", flag->letter);
    buf_printf(&left, "--%s %s", flag->name, flag->value_name ? flag->value_name : "");
    printf("  %-36s%s", buf_str(&left), flag->help);
    if (flag->text && *flag->text && **flag->text)
        printf(" (default %s)", *flag->text);
    else if (flag->integer && *flag->integer)
        printf(" (default %" PRId64 ")", *flag->integer);
    else if (flag->duration_ns && *flag->duration_ns && *flag->duration_ns % NS_PER_DAY == 0)
        printf(" (default %" PRId64 "d)", *flag->duration_ns / NS_PER_DAY);
    else if (flag->duration_ns && *flag->duration_ns)
        printf(" (default %gs)", (double)*flag->duration_ns / NS_PER_SEC);
    else if (flag->boolean && *flag->boolean)
        printf(" (default true)");
    putchar('\n');
}

static void print_help(const struct parser *parser)
{
    const struct usage *usage = parser->usage;
    printf("Usage: pyrometer %s %s\n\n%s\n\nFlags:\n", usage->command, usage->synopsis,
           usage->description);
    vec_each (known, &parser->flags)
        if (known->flag->help)
            print_flag(known->flag);
    puts("\nEach flag can also be a variable: --log-level is PYROMETER_LOG_LEVEL or "
         "PYROSCOPE_LOG_LEVEL.");
}

static struct known_flag *find_flag(struct parser *parser, const char *name, size_t len)
{
    vec_each (known, &parser->flags) {
        const struct flag *flag = known->flag;
        size_t own_len = strlen(flag->name);
        bool fits = flag->name[own_len - 1] == '.' ? len > own_len : len == own_len;
        if (len == 1 ? flag->letter == *name : fits && !strncmp(flag->name, name, own_len))
            return known;
    }
    return NULL;
}

struct assignment {
    const struct flag *flag;
    char *value;
};

// Reads the flag at **argv, and moves *argv to the last argument that it takes.
static struct pyro_error *read_flag(struct parser *parser, char ***argv, struct assignment *out)
{
    char *word = **argv, *name = word + (word[1] == '-' ? 2 : 1);
    size_t len = strcspn(name, "=");
    struct known_flag *known = find_flag(parser, name, len);
    if (!known)
        return error_new(PYRO_ERROR_INVALID, "unknown flag %.*s; see \"pyrometer %s --help\"",
                         (int)(name + len - word), word, parser->usage->command);
    known->given = true;
    out->flag = known->flag;
    if (name[len])
        out->value = name + len + 1;
    else if (known->flag->boolean)
        out->value = (char *)"true";
    else if (!(out->value = *++*argv))
        return error_new(PYRO_ERROR_INVALID, "%s needs a value: %s %s", word, word,
                         known->flag->value_name);
    return NULL;
}

static bool asks_for_help(const char *word)
{
    return !strcmp(word, "-h") || !strcmp(word, "-help") || !strcmp(word, "--help");
}

static struct pyro_error *read_arguments(struct parser *parser, char **argv)
{
    // Flags are applied only once all are read, so that the help shows true defaults.
    AUTO(vec_deinit) VEC(struct assignment) assignments = {0};
    string_list *rest = &parser->out->rest;
    for (bool flags_ended = false; *argv; argv++) {
        if (flags_ended || **argv != '-' || !strcmp(*argv, "-")) {
            flags_ended |= parser->usage->runs_program;
            if (!vec_push(rest, *argv))
                return error_no_memory();
        } else if (!strcmp(*argv, "--")) {
            flags_ended = true;
        } else if (asks_for_help(*argv)) {
            print_help(parser);
            parser->out->helped = true;
            return NULL;
        } else {
            struct assignment assignment;
            TRY(read_flag(parser, &argv, &assignment));
            if (!vec_push(&assignments, assignment))
                return error_no_memory();
        }
    }
    if (!vec_push(rest, NULL))
        return error_no_memory();
    rest->len--;
    vec_each (given, &assignments)
        TRY(error_wrap(set_flag(given->flag, given->value), "--%s", given->flag->name));
    vec_each (known, &parser->flags)
        if (!known->given)
            TRY(set_from_environment(parser, known));
    return NULL;
}

static struct pyro_error *learn_flags(struct parser *parser, const struct flag *table)
{
    for (; table->name; table++)
        if (!vec_push(&parser->flags, (struct known_flag){.flag = table}))
            return error_no_memory();
    return NULL;
}

static struct pyro_error *set_log(struct parser *parser)
{
    parser->out->log.write = parser->silent ? NULL : log_to_stderr;
    return error_wrap(log_parse_level(parser->log_level, &parser->out->log.level), "--log-level");
}

// Files outlive versions, so an unknown key is no error, unless it may have been meant to protect.
static struct pyro_error *pass_over(const struct parser *parser, const struct setting *setting)
{
    static const char *const signs[] = {"auth", "cred", "password", "token", "tls"};
    struct pyro_error *error =
        error_new(PYRO_ERROR_INVALID, "%s: unknown setting \"%s\"; see \"pyrometer %s --help\"",
                  setting->place, setting->name, parser->usage->command);
    if (parser->usage->refuses_unknown_settings)
        return error;
    for (size_t i = 0; i < ARRAY_LEN(signs); i++)
        if (strcasestr(setting->name, signs[i]))
            return error;
    log_failure(&parser->out->log, LOG_LEVEL_WARN, error);
    return NULL;
}

static struct pyro_error *set_from_file(struct parser *parser)
{
    AUTO(vec_deinit) setting_list settings = {0};
    TRY(parser->usage->read_file(parser->usage->file, parser->out, &settings));
    const struct known_flag *previous = NULL;
    vec_each (setting, &settings) {
        const char *name = setting->name, *place = setting->place;
        const struct known_flag *known = find_flag(parser, name, strlen(name));
        if (!known) {
            TRY(pass_over(parser, setting));
            continue;
        }
        if (known == previous && known->flag->help && !known->flag->list)
            return error_new(PYRO_ERROR_INVALID, "%s: %s takes one value", place, name);
        if (!known->given)
            TRY(error_wrap(set_flag(known->flag, setting->value), "%s: %s", place, name));
        previous = known;
    }
    return set_log(parser);
}

struct pyro_error *options_parse(const struct usage *usage, char **argv, struct arguments *out)
{
    AUTO(parser_deinit) struct parser parser = {.usage = usage, .out = out, .log_level = "info"};
    const struct flag *log_flags =
        FLAGS({"log-level", .value_name = "LEVEL", .help = "debug, info, warn or error",
               .text = &parser.log_level},
              {"no-logging", .help = "print nothing but fatal errors", .boolean = &parser.silent});
    for (const struct flag *const *table = usage->tables; *table; table++)
        TRY(learn_flags(&parser, *table));
    TRY(learn_flags(&parser, log_flags));
    TRY(read_arguments(&parser, argv));
    TRY(set_log(&parser));
    return usage->read_file && !out->helped ? set_from_file(&parser) : NULL;
}

void arguments_deinit(struct arguments *arguments)
{
    vec_deinit(&arguments->rest);
    arena_deinit(&arguments->strings);
}
