// record: profile a program into a file, with no server.
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/session.h"
#include "cli/summary.h"
#include "format/profile_file.h"
#include "profile/merge.h"
#include "profile/thread_frames.h"

#define PROGRESS_EVERY_NS (250 * NS_PER_MS)
#define COLLECT_EVERY_NS (2 * NS_PER_SEC) // naming as we go leaves little to do at the end
#define NAMING_TIME_NS (30 * NS_PER_SEC)

struct recording {
    const char *output;
    int64_t duration_ns;
    const struct log *log;
    bool is_verbose, shows_progress, shows_threads;

    struct identity identity;
    bool writes_as_root;
    struct session session;
    struct track {
        struct buf path;
        struct pyro_profile *profile;
    } tracks[KIND_COUNT];
};

static void recording_deinit(struct recording *recording)
{
    for (size_t i = 0; i < KIND_COUNT; i++) {
        buf_deinit(&recording->tracks[i].path);
        profile_destroy(recording->tracks[i].profile);
    }
    session_deinit(&recording->session);
    identity_deinit(&recording->identity);
}

// Under sudo the file belongs to the invoking user, unless only root may write there.
static struct pyro_error *check_output(struct recording *recording, const char *path)
{
    identity_use_for_files(&recording->identity);
    AUTO(error_release) struct pyro_error *refusal = profile_file_check(path);
    identity_use_for_files(NULL);
    recording->writes_as_root |= refusal != NULL;
    return refusal ? profile_file_check(path) : NULL;
}

static struct pyro_error *prepare_tracks(struct recording *recording, uint32_t kinds)
{
    each_kind(kind, kinds)
    {
        struct track *track = &recording->tracks[kind_index(kind)];
        if (kinds == kind->bit)
            buf_puts(&track->path, recording->output);
        else
            TRY(profile_file_name_of_kind(recording->output, kind->name, &track->path));
        if (kinds != kind->bit && !strcmp(buf_str(&track->path), recording->output))
            return error_new(
                PYRO_ERROR_INVALID,
                "several kinds of profile need a file each; name one like profile.html");
        TRY(check_output(recording, buf_str(&track->path)));
        TRY(profile_create(&track->profile));
    }
    return NULL;
}

static struct pyro_error *write_output(struct recording *recording, const struct kind *kind,
                                       const char *target)
{
    struct track *track = &recording->tracks[kind_index(kind)];
    const char *path = buf_str(&track->path);
    AUTO(buf_deinit) struct buf title = {0};
    buf_printf(&title, "%s profile of %s", kind->title, target);
    identity_use_for_files(recording->writes_as_root ? NULL : &recording->identity);
    struct pyro_error *error =
        profile_file_write(track->profile, path, &(struct write_options){.title = buf_str(&title)});
    identity_use_for_files(NULL);
    TRY(error);
    if (recording->is_verbose)
        TRY(summary_print(track->profile, kind, stderr));
    if (strcmp(path, "-") != 0)
        log_info(recording->log, "wrote %s", path);
    return NULL;
}

// The cursor goes back to the start of the line, so what the program prints replaces the progress.
static void show_progress(const struct recording *recording, int64_t elapsed_ns)
{
    if (recording->shows_progress && tcgetpgrp(STDERR_FILENO) == getpgrp())
        fprintf(stderr, "\0337recording: %.1f s, %" PRIu64 " samples\033[K\0338",
                (double)elapsed_ns / NS_PER_SEC,
                samplers_sample_count(&recording->session.samplers));
}

static struct pyro_error *collect(struct recording *recording, bool is_last)
{
    each_kind(kind, recording->session.kinds)
    {
        struct pyro_backend backend = samplers_backend(&recording->session.samplers, kind);
        if (is_last && backend.stop)
            backend.stop(backend.context);
        AUTO(profile_release) struct pyro_profile *latest = NULL;
        TRY(backend.collect(backend.context, &latest));
        if (recording->shows_threads)
            TRY(profile_show_threads(latest));
        TRY(profile_merge(recording->tracks[kind_index(kind)].profile, latest));
    }
    return NULL;
}

static struct pyro_error *record_until_end(struct recording *recording)
{
    int64_t wall_start_ns = clock_wall_ns();
    int64_t start_ns = clock_monotonic_ns(), elapsed_ns = 0, collected_ns = 0;
    int64_t limit_ns = recording->duration_ns ? recording->duration_ns : INT64_MAX;
    for (;;) {
        bool has_ended = session_wait(&recording->session,
                                      MIN(PROGRESS_EVERY_NS, MAX(0, limit_ns - elapsed_ns)));
        elapsed_ns = clock_monotonic_ns() - start_ns;
        if (has_ended || elapsed_ns >= limit_ns)
            break;
        show_progress(recording, elapsed_ns);
        if (elapsed_ns - collected_ns >= COLLECT_EVERY_NS) {
            TRY(collect(recording, false));
            collected_ns = elapsed_ns = clock_monotonic_ns() - start_ns;
        }
    }
    if (recording->shows_progress)
        fputs("\033[K", stderr);
    TRY(collect(recording, true));
    each_kind(kind, recording->session.kinds)
    {
        recording->tracks[kind_index(kind)].profile->time_ns = wall_start_ns;
        recording->tracks[kind_index(kind)].profile->duration_ns = elapsed_ns;
    }
    return NULL;
}

static struct pyro_error *record_and_report(struct recording *recording, char **argv, int64_t pid)
{
    log_info(recording->log, "recording in %s", buf_str(&recording->session.description));
    TRY(record_until_end(recording));
    samplers_deinit(&recording->session.samplers);
    char process[32];
    snprintf(process, sizeof process, "process %" PRId64, pid);
    each_kind(kind, recording->session.kinds)
        TRY(write_output(recording, kind, argv ? path_basename(argv[0]) : process));
    return NULL;
}

static struct pyro_error *run_record(char **argv, int *status)
{
    AUTO(arguments_deinit) struct arguments arguments = {0};
    AUTO(recording_deinit)
    struct recording recording = {.output = "profile.html", .log = &arguments.log};
    struct session_flags flags = SESSION_DEFAULTS;
    flags.naming_time_ns = NAMING_TIME_NS;
    const struct flag *own =
        FLAGS({"output", 'o', .value_name = "FILE", .text = &recording.output,
               .help = "ends in .html, .svg, .pb.gz, .folded or .speedscope.json"},
              {"duration", .value_name = "DURATION", .duration_ns = &recording.duration_ns,
               .help = "stop recording after this long; the program runs on"});
    const struct flag *tables[] = {own, PID_FLAGS(flags), PROFILER_FLAGS(flags),
                                   PROGRAM_FLAGS(flags), NULL};
    struct usage usage = {
        "record", "[flags] (PROGRAM [ARGUMENT...] | --pid PID)",
        "Writes a program's profile to a file, when it ends or we are interrupted.", tables, true};
    TRY(options_parse(&usage, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (!arguments.rest.len == !flags.pid)
        return error_new(PYRO_ERROR_INVALID, "name either a program or a pid: pyrometer record %s",
                         usage.synopsis);
    recording.shows_threads = flags.threads;
    flags.threads = true; // labels cost a file nothing
    char **program = flags.pid ? NULL : arguments.rest.items;
    recording.is_verbose = arguments.log.write && arguments.log.level <= LOG_LEVEL_INFO;
    recording.shows_progress = recording.is_verbose && isatty(STDERR_FILENO);

    TRY(identity_choose(&flags.identity, &recording.identity));
    uint32_t kinds;
    TRY(session_kinds(&flags, &kinds));
    TRY(prepare_tracks(&recording, kinds));
    TRY(session_start(&recording.session, &flags, program, &recording.identity, recording.log,
                      status));
    struct pyro_error *error = record_and_report(&recording, program, flags.pid);
    if (program)
        session_wait(&recording.session, -1);
    if (!error)
        *status = child_status(&recording.session.child);
    return error;
}
COMMAND(run_record, "record", "Profile a program into a file");
