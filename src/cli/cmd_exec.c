// exec and connect: profile a program, and upload as it runs.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "agent/agent.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/remote_flags.h"
#include "cli/session.h"

struct upload_flags {
    const char *application_name;
    struct remote_flags server;
    string_list tags;
    int64_t threads, request_timeout_ns, interval_ns;
};

static void upload_flags_deinit(struct upload_flags *flags)
{
    vec_deinit(&flags->tags);
    remote_flags_deinit(&flags->server);
}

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

static struct pyro_error *choose_tags(const struct upload_flags *upload,
                                      const struct session_flags *flags, char **argv,
                                      struct tags *tags)
{
    AUTO(buf_deinit) struct buf name = {0};
    if (upload->application_name && *upload->application_name)
        buf_puts(&name, upload->application_name);
    else
        generate_name(flags, argv, &name);
    TRY(tags_set(tags, "pyroscope_spy", session_spy_name(flags)));
    TRY(error_wrap(tags_set_application(tags, buf_str(&name)), "--application-name"));
    vec_each (pair, &upload->tags)
        TRY(error_wrap(tags_set_pair(tags, *pair), "--tag"));
    return NULL;
}

static struct pyro_error *create_agent(const struct upload_flags *upload, const struct tags *tags,
                                       const struct log *log, struct pyro_agent **out)
{
    struct agent_options options = {
        .tags = tags,
        .interval_ns = upload->interval_ns,
        .stop_timeout_ns = AGENT_DEFAULT_STOP_TIMEOUT_NS,
        .log = *log,
        .to.upload = {remote_flags_options(&upload->server), (uint32_t)upload->threads,
                      upload->request_timeout_ns},
    };
    return agent_create(&options, out);
}

static struct pyro_error *start_agent(struct pyro_agent *agent, struct session *session)
{
    each_kind(kind, session->kinds)
    {
        struct pyro_backend backend = session_backend(session, kind);
        TRY(agent_add_backend(agent, &backend));
    }
    return agent_start(agent);
}

// `argv` is NULL to connect.
static struct pyro_error *profile_and_upload(const struct upload_flags *upload,
                                             const struct session_flags *flags, char **argv,
                                             const struct log *log, int *status)
{
    AUTO(tags_deinit) struct tags tags = {0};
    AUTO(identity_deinit) struct identity identity = {0};
    AUTO(session_deinit) struct session session = {0};
    AUTO(agent_release) struct pyro_agent *agent = NULL; // last, so that it finishes first
    TRY(choose_tags(upload, flags, argv, &tags));
    TRY(create_agent(upload, &tags, log, &agent));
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
    struct upload_flags upload = {.server = REMOTE_DEFAULTS,
                                  .threads = 4,
                                  .request_timeout_ns = AGENT_DEFAULT_REQUEST_TIMEOUT_NS,
                                  .interval_ns = AGENT_DEFAULT_INTERVAL_NS};
    const struct flag *upload_flags =
        FLAGS({"application-name", .value_name = "NAME", .text = &upload.application_name,
               .help = "the service's name, perhaps with {name=value} tags",
               .variable = "PYROSCOPE_APP_NAME"},
              {"tag", .value_name = "NAME=VALUE", .list = &upload.tags,
               .help = "a label for every profile; may be repeated"},
              {"upload-interval", .value_name = "DURATION", .duration_ns = &upload.interval_ns,
               .help = "how often to upload", .min = AGENT_LEAST_INTERVAL_NS,
               .max = AGENT_MOST_INTERVAL_NS},
              {"upstream-threads", .value_name = "N", .integer = &upload.threads,
               .help = "the most uploads at once", .min = 1, .max = 64},
              {"upstream-request-timeout", .value_name = "DURATION",
               .duration_ns = &upload.request_timeout_ns, .help = "how long one upload may take",
               .min = NS_PER_MS, .max = 3600 * NS_PER_SEC});
    const struct flag *tables[] = {usage.runs_program ? PROGRAM_FLAGS(flags) : PID_FLAGS(flags),
                                   REMOTE_FLAGS(upload.server), upload_flags, PROFILER_FLAGS(flags),
                                   NULL};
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
    const char *description = "Uploads the CPU profile of a running process, until it ends or we "
                              "are interrupted.";
    return run((struct usage){"connect", "--pid PID [flags]", description}, argv, status);
}
COMMAND(run_connect, "connect", "Upload the profile of a running process");
