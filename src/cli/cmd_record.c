// record: profile a program into a file, with no server.
#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/session.h"
#include "cli/summary.h"
#include "format/profile_file.h"
#include "profile/merge.h"

#define PROGRESS_EVERY_NS (250 * NS_PER_MS)
#define COLLECT_EVERY_NS (2 * NS_PER_SEC) // naming as we go leaves little to do at the end
#define NAMING_TIME_NS (30 * NS_PER_SEC)

struct recording {
    const char *output;
    int64_t duration_ns;
    const struct log *log;
    bool is_verbose, shows_progress;

    struct identity identity;
    bool writes_as_root;
    struct session session;
    struct pyro_profile *profile;
};

static void recording_deinit(struct recording *recording)
{
    profile_destroy(recording->profile);
    session_deinit(&recording->session);
    identity_deinit(&recording->identity);
}

// Under sudo the file belongs to the invoking user, unless only root may write there.
static struct pyro_error *check_output(struct recording *recording)
{
    identity_use_for_files(&recording->identity);
    AUTO(error_release) struct pyro_error *refusal = profile_file_check(recording->output);
    identity_use_for_files(NULL);
    recording->writes_as_root = refusal;
    return refusal ? profile_file_check(recording->output) : NULL;
}

static struct pyro_error *write_output(const struct recording *recording, char **argv, int64_t pid)
{
    AUTO(buf_deinit) struct buf title = {0};
    if (argv)
        buf_printf(&title, "CPU profile of %s", path_basename(argv[0]));
    else
        buf_printf(&title, "CPU profile of process %" PRId64, pid);
    identity_use_for_files(recording->writes_as_root ? NULL : &recording->identity);
    struct pyro_error *error = profile_file_write(
        recording->profile, recording->output, &(struct write_options){.title = buf_str(&title)});
    identity_use_for_files(NULL);
    return error;
}

// The cursor goes back to the start of the line, so what the program prints replaces the progress.
static void show_progress(const struct recording *recording, int64_t elapsed_ns)
{
    if (recording->shows_progress && tcgetpgrp(STDERR_FILENO) == getpgrp())
        fprintf(stderr, "\0337recording: %.1f s, %" PRIu64 " samples\033[K\0338",
                (double)elapsed_ns / NS_PER_SEC,
                observer_sample_count(recording->session.observer));
}

static struct pyro_error *collect(struct recording *recording, bool is_last)
{
    struct pyro_backend backend = observer_backend(recording->session.observer);
    if (is_last && backend.stop)
        backend.stop(backend.context);
    AUTO(profile_release) struct pyro_profile *latest = NULL;
    TRY(backend.collect(backend.context, &latest));
    return latest ? profile_merge(recording->profile, latest) : NULL;
}

static struct pyro_error *record_until_end(struct recording *recording)
{
    TRY(profile_create(&recording->profile));
    recording->profile->time_ns = clock_wall_ns();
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
    recording->profile->duration_ns = elapsed_ns;
    return NULL;
}

static struct pyro_error *record_and_report(struct recording *recording, char **argv, int64_t pid)
{
    log_info(recording->log, "recording in %s", observer_describe(recording->session.observer));
    TRY(record_until_end(recording));
    observer_destroy(TAKE(recording->session.observer));
    TRY(write_output(recording, argv, pid));
    if (recording->is_verbose)
        TRY(summary_print(recording->profile, stderr));
    log_info(recording->log, "wrote %s", recording->output);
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
        "Writes a program's CPU profile to a file, when it ends or we are interrupted.", tables,
        true};
    TRY(options_parse(&usage, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (!arguments.rest.len == !flags.pid)
        return error_new(PYRO_ERROR_INVALID, "name either a program or a pid: pyrometer record %s",
                         usage.synopsis);
    char **program = flags.pid ? NULL : arguments.rest.items;
    recording.is_verbose = arguments.log.write && arguments.log.level <= LOG_LEVEL_INFO;
    recording.shows_progress = recording.is_verbose && isatty(STDERR_FILENO);

    TRY(identity_choose(&flags.identity, &recording.identity));
    TRY(check_output(&recording));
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
