// exec and connect: profile a program, and upload as it runs.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "agent/agent.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/session.h"
#include "cli/upload_flags.h"

// Makes a name such as "ebpfspy.sqlite3-5c1e0a", the same whenever that command runs in that
// folder.
static void generate_name(const struct session_flags *flags, char **argv, struct buf *name)
{
    AUTO_FREE char *folder = getcwd(NULL, 0);
    uint64_t seed = XXH64(folder, folder ? strlen(folder) : 0, (uint64_t)flags->pid);
    for (char **word = argv; word && *word; word++)
        seed = XXH64(*word, strlen(*word), seed);
    char running[PROCESS_NAME_SIZE] = "";
    if (!argv)
        procfs_name((pid_t)flags->pid, running);

    buf_printf(name, "%s.", session_spy_name(flags));
    for (const char *c = argv ? path_basename(argv[0]) : running; *c; c++)
        buf_u8(name, isalnum((unsigned char)*c) || *c == '-' ? (uint8_t)*c : '_');
    buf_printf(name, "-%06" PRIx64, seed >> 40);
}

static struct pyro_error *start_agent(struct pyro_agent *agent, struct session *session)
{
    each_kind(kind, session->kinds)
    {
        struct pyro_backend backend = samplers_backend(&session->samplers, kind);
        TRY(agent_add_backend(agent, &backend));
    }
    return agent_start(agent);
}

// `argv` is NULL to connect.
static struct pyro_error *profile_and_upload(const struct upload_flags *upload,
                                             const struct session_flags *flags, char **argv,
                                             const struct log *log, int *status)
{
    AUTO(buf_deinit) struct buf name = {0};
    AUTO(tags_deinit) struct tags tags = {0};
    AUTO(identity_deinit) struct identity identity = {0};
    AUTO(session_deinit) struct session session = {0};
    AUTO(agent_release) struct pyro_agent *agent = NULL; // last, so that it finishes first
    generate_name(flags, argv, &name);
    TRY(upload_flags_tags(upload, session_spy_name(flags), buf_str(&name), &tags));
    TRY(upload_flags_agent(upload, &tags, log, &agent));
    if (argv)
        TRY(identity_choose(&flags->identity, &identity));
    TRY(session_start(&session, flags, argv, &identity, log, status));

    // The program is running now, and must not suffer for any trouble of ours.
    if (!log_failure(log, LOG_LEVEL_WARN, start_agent(agent, &session)))
        log_info(log, "profiling as %s to %s, in %s", tags_get(&tags, LABEL_SERVICE),
                 agent_url(agent), buf_str(&session.description));
    session_wait(&session, -1);
    *status = child_status(&session.child);
    return NULL;
}

static struct pyro_error *run(struct usage usage, char **argv, int *status)
{
    struct session_flags flags = SESSION_DEFAULTS;
    AUTO(upload_flags_deinit)
    struct upload_flags upload = UPLOAD_DEFAULTS;
    const struct flag *tables[] = {usage.runs_program ? PROGRAM_FLAGS(flags) : PID_FLAGS(flags),
                                   REMOTE_FLAGS(upload.server), UPLOAD_FLAGS(upload),
                                   PROFILER_FLAGS(flags), NULL};
    usage.tables = tables;

    AUTO(arguments_deinit) struct arguments arguments = {0};
    TRY(options_parse(&usage, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (usage.runs_program && !arguments.rest.len)
        return error_new(PYRO_ERROR_INVALID, "name a program to run: pyrometer exec %s",
                         usage.synopsis);
    if (!usage.runs_program && (!flags.pid || arguments.rest.len))
        return error_new(PYRO_ERROR_INVALID, "name a process by its id: pyrometer connect %s",
                         usage.synopsis);
    return profile_and_upload(&upload, &flags, usage.runs_program ? arguments.rest.items : NULL,
                              &arguments.log, status);
}

static struct pyro_error *run_exec(char **argv, int *status)
{
    const char *description = "Runs a program and uploads its profiles as it goes. The program "
                              "gets our signals, and we\nend with its exit status.";
    return run((struct usage){"exec", "[flags] PROGRAM [ARGUMENT...]", description, NULL, true},
               argv, status);
}
COMMAND(run_exec, "exec", "Run a program and upload its profile");

static struct pyro_error *run_connect(char **argv, int *status)
{
    const char *description = "Uploads the profile of a running process, until it ends or we "
                              "are interrupted.";
    return run((struct usage){"connect", "--pid PID [flags]", description}, argv, status);
}
COMMAND(run_connect, "connect", "Upload the profile of a running process");
