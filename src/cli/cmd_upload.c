// pyrometer upload: profile files, and the symbols of binaries, to a server.
#include <stdio.h>
#include <string.h>

#include "agent/push_request.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/file_types.h"
#include "cli/input_flags.h"
#include "cli/remote_flags.h"
#include "cli/upload_symbols.h"
#include "format/profile_file.h"
#include "profile/value_text.h"
#include "server/time_param.h"

#define PUSH_TIMEOUT_NS (300 * NS_PER_SEC)

// Always the same, so that a server knows a file that is sent again for a retry.
#define SESSION_ID "0000000000000000"

struct file_flags {
    struct remote_flags server;
    struct input_flags input;
    struct type_choice types;
    const char *application_name, *time;
    string_list tags, symbols;
};

static void file_flags_deinit(struct file_flags *flags)
{
    remote_flags_deinit(&flags->server);
    vec_deinit(&flags->tags);
    vec_deinit(&flags->symbols);
}

struct file_sender {
    const struct file_flags *flags;
    struct remote_server remote;
    struct remote_link link;
    struct read_options read;
    struct buf jfr_labels;
    struct tags tags;
    int64_t time_ns; // from --time; else 0
};

static void file_sender_deinit(struct file_sender *sender)
{
    remote_link_deinit(&sender->link);
    remote_server_deinit(&sender->remote);
    buf_deinit(&sender->jfr_labels);
    tags_deinit(&sender->tags);
}

static struct pyro_error *file_sender_init(struct file_sender *sender, const struct log *log)
{
    const struct file_flags *flags = sender->flags;
    if (flags->application_name && *flags->application_name)
        TRY(error_wrap(tags_set_application(&sender->tags, flags->application_name),
                       "--application-name"));
    vec_each (pair, &flags->tags)
        TRY(error_wrap(tags_set_pair(&sender->tags, *pair), "--tag"));
    if (flags->time) {
        TRY(error_wrap(time_param_parse_strictly(flags->time, clock_wall_ns(), &sender->time_ns),
                       "--time"));
        if (!is_wall_clock_time(sender->time_ns))
            return error_new(PYRO_ERROR_INVALID, "--time: \"%s\" is before the year 2000",
                             flags->time);
    }
    TRY(input_flags_options(&flags->input, log, &sender->jfr_labels, &sender->read));
    struct remote_options server = remote_flags_options(&flags->server);
    return remote_server_init(&sender->remote, &server);
}

// Without a name, "shop.heap.pb.gz" is of the service "shop".
static struct pyro_error *choose_tags(const struct tags *given, const char *path, struct tags *out)
{
    TRY(tags_copy(out, given, NULL));
    if (*tags_get(out, LABEL_SERVICE))
        return NULL;
    const char *name = strcmp(path, "-") ? path_basename(path) : "";
    AUTO_FREE char *stem = strndup(name, strcspn(name, "."));
    if (!stem)
        return error_no_memory();
    return tags_set(out, LABEL_SERVICE, *stem ? stem : "unknown_service");
}

static void report_part(const char *path, const struct typed_part *part, const struct tags *tags,
                        const struct log *log)
{
    const struct pyro_profile *profile = &part->view;
    char time[32];
    struct tm parts;
    strftime(time, sizeof time, "%FT%TZ",
             gmtime_r(&(time_t){profile->time_ns / NS_PER_SEC}, &parts));
    for (size_t column = 0; column < profile->types.len; column++) {
        int64_t total = 0;
        size_t negative = 0;
        for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
            total = add_saturating(total, MAX(profile_values(profile, i)[column], 0));
            negative += profile_values(profile, i)[column] < 0;
        }
        const char *unit = profile_string(profile, profile->types.items[column].unit);
        printf("%s: stored %s of %s:%s:%s:%s:%s for %s at %s\n", path, value_text(total, unit).text,
               part->name, profile_string(profile, profile->types.items[column].type), unit,
               profile_string(profile, profile->period_type.type),
               profile_string(profile, profile->period_type.unit), tags_get(tags, LABEL_SERVICE),
               time);
        if (negative)
            log_warn(log, "%s: servers leave out its %zu samples with negative values", path,
                     negative);
    }
}

static struct pyro_error *push(struct file_sender *sender, const typed_parts *parts,
                               const struct tags *tags)
{
    AUTO(buf_deinit) struct buf request = {0}, pprof = {0};
    vec_each (part, parts) {
        TRY(format_write(&part->view, PROFILE_FORMAT_PPROF, NULL, &pprof));
        TRY(push_request_add(&request, part->name, tags, SESSION_ID, &pprof));
    }
    int status = 0;
    struct pyro_error *error = error_wrap(
        remote_push(&sender->remote, &sender->link, &request, PUSH_TIMEOUT_NS, NULL, &status),
        "uploading to %s", sender->remote.shown_url);
    // Servers word their limits on age in several ways.
    bool is_old = parts->items[0].view.time_ns < clock_wall_ns() - 3600 * NS_PER_SEC;
    if (status == 400 && is_old && !sender->time_ns)
        return error_advise(error, "if the file is too old, --time now stores it as of now");
    return error;
}

static struct pyro_error *send_profiles(struct file_sender *sender, const char *path,
                                        const profile_list *profiles, enum profile_format format)
{
    AUTO(tags_deinit) struct tags tags = {0};
    TRY(choose_tags(&sender->tags, path, &tags));
    AUTO(typed_parts_deinit) typed_parts parts = {0};
    int64_t now_ns = clock_wall_ns();
    vec_each (item, profiles) {
        int64_t own_ns = item->profile->time_ns;
        item->profile->time_ns = sender->time_ns ?: is_wall_clock_time(own_ns) ? own_ns : now_ns;
        TRY(file_types_assign(item, format, &sender->flags->types, &parts));
    }
    if (!parts.len) {
        printf("%s: stored nothing, as it has no samples\n", path);
        return NULL;
    }
    TRY(push(sender, &parts, &tags));
    vec_each (part, &parts)
        report_part(path, part, &tags, sender->read.log);
    return NULL;
}

static struct pyro_error *send_file(struct file_sender *sender, const char *path)
{
    AUTO(profile_list_deinit) profile_list profiles = {0};
    enum profile_format format;
    TRY(profile_file_read(path, &sender->read, &profiles, &format));
    return error_wrap(send_profiles(sender, path, &profiles, format), "%s", path);
}

// One bad file does not hold up an import of thousands.
static struct pyro_error *send_all(struct file_sender *sender, const struct arguments *arguments,
                                   int *status)
{
    const string_list *symbols = &sender->flags->symbols;
    size_t count = symbols->len + arguments->rest.len, failed = 0;
    for (size_t i = 0; i < count; i++) {
        struct pyro_error *error =
            i < symbols->len ? upload_symbols(&sender->remote, symbols->items[i], &arguments->log)
                             : send_file(sender, arguments->rest.items[i - symbols->len]);
        fflush(stdout);
        *status |= error != NULL;
        if (count == 1)
            return error;
        failed += log_failure(&(struct log){.write = log_to_stderr}, LOG_LEVEL_ERROR, error);
    }
    return failed ? error_new(PYRO_ERROR_INVALID, "%zu of %zu files failed", failed, count) : NULL;
}

static struct pyro_error *run_upload(char **argv, int *status)
{
    AUTO(file_flags_deinit)
    struct file_flags flags = {.server = REMOTE_DEFAULTS, .types.sample_rate = 100};
    const struct flag *own = FLAGS(
        {"application-name", .value_name = "NAME", .text = &flags.application_name,
         .help = "the service's name, perhaps with {name=value} tags (default: the file's)",
         .variable = "PYROSCOPE_APP_NAME"},
        {"tag", .value_name = "NAME=VALUE", .list = &flags.tags,
         .help = "a label for every profile; may be repeated"},
        {"time", .value_name = "TIME", .text = &flags.time,
         .help = "such as now, now-2h or 2026-01-31T12:00Z (default: the file's own, else now)"},
        {"profile-type", .value_name = "ID", .text = &flags.types.given,
         .help = "what the values are: a whole type ID, or its first part, such as block"},
        {"sample-rate", .value_name = "HZ", .integer = &flags.types.sample_rate,
         .help = "turns bare counts into CPU time", .min = 1, .max = NS_PER_SEC},
        {"symbols", .value_name = "FILE", .list = &flags.symbols,
         .help = "a binary or debug file that names frames by its build id; may be repeated"});
    const struct usage usage = {
        .command = "upload",
        .synopsis = "FILE... [flags]",
        .description =
            "Stores every profile type in each file on a server.\n\nFILE is " INPUT_FORMATS,
        .tables = (const struct flag *const[]){own, INPUT_FLAGS(flags.input),
                                               REMOTE_FLAGS(flags.server), NULL},
    };
    AUTO(arguments_deinit) struct arguments arguments = {0};
    TRY(options_parse(&usage, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (!arguments.rest.len && !flags.symbols.len)
        return error_new(PYRO_ERROR_INVALID, "upload needs a file, as in \"pyrometer upload "
                                             "cpu.pb.gz --application-name shop\"");
    AUTO(file_sender_deinit) struct file_sender sender = {.flags = &flags};
    TRY(file_sender_init(&sender, &arguments.log));
    return send_all(&sender, &arguments, status);
}
COMMAND(run_upload, "upload", "Store profile files, or a binary's symbols, on a server");
