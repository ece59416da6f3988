#include "symbol/debuginfod.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/vec.h"
#include "net/http_client.h"

static const int64_t DOWNLOAD_NS = 300 * NS_PER_SEC;
static const size_t MAX_DOWNLOAD = (size_t)4 << 30;

struct server {
    const char *url, *shown;
    int64_t down_until_ns;
};

// A download to do, or a failed one that is remembered.
struct job {
    char build_id[BUILD_ID_SIZE];
    int64_t retry_ns; // 0 until it has failed
};

struct debuginfod {
    const struct log *log;
    int64_t miss_ns;
    const char *cache;
    struct arena strings;
    bool has_new_jobs, has_thread;
    pthread_t thread;

    // The thread's own.
    VEC(struct server) servers;
    struct http_client *http;
    bool warned;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    VEC(struct job) jobs;
    atomic_bool stopping;
};

static const char *cached_path(const struct debuginfod *client, const char *build_id,
                               struct buf *path)
{
    buf_printf(path, "%s/%s/debuginfo", client->cache, build_id);
    return buf_str(path);
}

static struct elf_file *open_verified(const char *path, const char *build_id)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    AUTO(elf_file_release) struct elf_file *elf = NULL;
    if (fd >= 0)
        pyro_error_destroy(elf_file_open(fd, &elf));
    return elf && !strcmp(elf->build_id, build_id) ? TAKE(elf) : NULL;
}

static struct pyro_error *fetch(struct debuginfod *client, struct server *server,
                                const char *build_id, int fd, const char *path)
{
    AUTO(buf_deinit) struct buf url = {0};
    buf_printf(&url, "%s/buildid/%s/debuginfo", server->url, build_id);
    struct http_call call = {.url = buf_str(&url),
                             .timeout_ns = DOWNLOAD_NS,
                             .cancel = &client->stopping,
                             .reply_fd = fd,
                             .reply_limit = MAX_DOWNLOAD};
    int status;
    struct pyro_error *error = http_client_call(client->http, &call, &status);
    if (error && pyro_error_code(error) == PYRO_ERROR_UNAVAILABLE)
        server->down_until_ns = clock_monotonic_ns() + client->miss_ns;
    if (error)
        return error;
    if (status != 200)
        return error_new(status == 404 ? PYRO_ERROR_NOT_FOUND : PYRO_ERROR_UNAVAILABLE,
                         "HTTP status %d", status);
    AUTO(elf_file_release)
    struct elf_file *elf = open_verified(path, build_id);
    return elf ? NULL : error_new(PYRO_ERROR_CORRUPT, "it sent a file with another build id");
}

// The file gets its name only once it is whole and verified.
static struct pyro_error *download(struct debuginfod *client, struct server *server,
                                   const char *build_id)
{
    AUTO(arena_deinit) struct arena scratch = {0};
    AUTO(buf_deinit) struct buf path = {0};
    char *partial = arena_printf(&scratch, "%s/partial.XXXXXX", client->cache);
    const char *folder = arena_printf(&scratch, "%s/%s", client->cache, build_id);
    if (!partial || !folder)
        return error_no_memory();
    TRY(dir_create(client->cache, 0700));
    AUTO_CLOSE int fd = mkostemp(partial, O_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "writing to %s", client->cache);
    struct pyro_error *error = fetch(client, server, build_id, fd, partial);
    if (!error)
        error = dir_create(folder, 0700);
    if (!error && rename(partial, cached_path(client, build_id, &path)))
        error = error_errno(errno, "writing to %s", folder);
    if (error)
        unlink(partial);
    return error;
}

// An empty file stands for a miss, for later runs and other clients too.
static void record_miss(const struct debuginfod *client, const char *build_id)
{
    AUTO(buf_deinit) struct buf path = {0};
    buf_printf(&path, "%s/%s", client->cache, build_id);
    mkdir(buf_str(&path), 0700);
    path.len = 0;
    unlink(cached_path(client, build_id, &path));
    int fd = open(buf_str(&path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    close_fd(&fd);
}

static bool is_recorded_miss(const struct debuginfod *client, const char *path)
{
    struct stat status;
    if (stat(path, &status) || status.st_size)
        return false;
    return status.st_mtime > (clock_wall_ns() - client->miss_ns) / NS_PER_SEC;
}

static bool ask_servers(struct debuginfod *client, const char *build_id)
{
    size_t misses = 0;
    vec_each (server, &client->servers) {
        if (clock_monotonic_ns() < server->down_until_ns)
            continue;
        AUTO(error_release) struct pyro_error *error = download(client, server, build_id);
        if (!error || atomic_load(&client->stopping))
            return !error;
        bool is_miss = pyro_error_code(error) == PYRO_ERROR_NOT_FOUND;
        misses += is_miss;
        log_at(client->log, is_miss || client->warned ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
               "no debug file %s from %s: %s%s", build_id, server->shown, pyro_error_message(error),
               is_miss ? "" : "; check DEBUGINFOD_URLS and DEBUGINFOD_CACHE_PATH");
        client->warned |= !is_miss;
    }
    if (misses == client->servers.len)
        record_miss(client, build_id);
    return false;
}

// Only the thread ends jobs, and new ones go last, so the first waiting one is the one it works on.
static struct job *first_waiting(struct debuginfod *client)
{
    vec_each (job, &client->jobs)
        if (!job->retry_ns)
            return job;
    return NULL;
}

static void *run_jobs(void *context)
{
    struct debuginfod *client = context;
    pthread_mutex_lock(&client->lock);
    while (!atomic_load(&client->stopping)) {
        const struct job *next = first_waiting(client);
        if (!next) {
            pthread_cond_wait(&client->changed, &client->lock);
            continue;
        }
        struct job job = *next;
        pthread_mutex_unlock(&client->lock);
        bool found = ask_servers(client, job.build_id);
        pthread_mutex_lock(&client->lock);
        first_waiting(client)->retry_ns = clock_monotonic_ns() + (found ? 0 : client->miss_ns);
        pthread_cond_broadcast(&client->changed);
    }
    pthread_mutex_unlock(&client->lock);
    return NULL;
}

static bool start_thread(struct debuginfod *client)
{
    if (client->has_thread)
        return true;
    if (!client->http &&
        log_failure(client->log, LOG_LEVEL_WARN, http_client_create(&client->http)))
        return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    client->has_thread = !pthread_create(&client->thread, NULL, run_jobs, client);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return client->has_thread;
}

static void forget_old_jobs(struct debuginfod *client)
{
    int64_t now_ns = clock_monotonic_ns();
    size_t kept = 0;
    vec_each (job, &client->jobs)
        if (!job->retry_ns || job->retry_ns > now_ns)
            client->jobs.items[kept++] = *job;
    client->jobs.len = kept;
}

// Returns whether the file is now awaited.
static bool enqueue(struct debuginfod *client, const char *build_id)
{
    forget_old_jobs(client);
    vec_each (job, &client->jobs)
        if (!strcmp(job->build_id, build_id))
            return !job->retry_ns;
    struct job job = {0};
    snprintf(job.build_id, sizeof job.build_id, "%s", build_id);
    if (!start_thread(client) || !vec_push(&client->jobs, job))
        return false;
    client->has_new_jobs = true;
    pthread_cond_broadcast(&client->changed);
    return true;
}

struct elf_file *debuginfod_open(struct debuginfod *client, const char *build_id, bool *awaited)
{
    AUTO(buf_deinit) struct buf text = {0};
    const char *path = cached_path(client, build_id, &text);
    pthread_mutex_lock(&client->lock); // or a job could end between the look and the enqueueing
    struct elf_file *elf = open_verified(path, build_id);
    if (!elf && !is_recorded_miss(client, path))
        *awaited |= enqueue(client, build_id);
    pthread_mutex_unlock(&client->lock);
    return elf;
}

bool debuginfod_wait(struct debuginfod *client, int64_t until_ns)
{
    if (!client->has_new_jobs)
        return false;
    client->has_new_jobs = false;
    struct timespec until = timespec_of_ns(until_ns);
    pthread_mutex_lock(&client->lock);
    while (first_waiting(client) &&
           !pthread_cond_clockwait(&client->changed, &client->lock, CLOCK_MONOTONIC, &until))
        continue;
    pthread_mutex_unlock(&client->lock);
    return true;
}

static struct pyro_error *find_cache(struct debuginfod *client)
{
    static const char *const places[][2] = {{"DEBUGINFOD_CACHE_PATH", ""},
                                            {"XDG_CACHE_HOME", "/debuginfod_client"},
                                            {"HOME", "/.cache/debuginfod_client"}};
    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        const char *folder = secure_getenv(places[i][0]);
        if (folder && *folder) {
            client->cache = arena_printf(&client->strings, "%s%s", folder, places[i][1]);
            return client->cache ? NULL : error_no_memory();
        }
    }
    return error_new(PYRO_ERROR_INVALID, "no folder for downloads; set DEBUGINFOD_CACHE_PATH");
}

static struct pyro_error *add_server(struct debuginfod *client, const char *address)
{
    AUTO(buf_deinit) struct buf url = {0};
    AUTO(buf_deinit) struct buf shown = {0};
    TRY(http_base_url(address, &url, &shown));
    struct server server = {.url = arena_strdup(&client->strings, buf_str(&url)),
                            .shown = arena_strdup(&client->strings, buf_str(&shown))};
    return server.url && server.shown && vec_push(&client->servers, server) ? NULL
                                                                            : error_no_memory();
}

DEFINE_RELEASE(debuginfod_release, struct debuginfod, debuginfod_destroy)

struct pyro_error *debuginfod_create(const struct log *log, int64_t miss_ns,
                                     struct debuginfod **out)
{
    *out = NULL;
    const char *urls = secure_getenv("DEBUGINFOD_URLS");
    if (!urls)
        return NULL;
    AUTO(debuginfod_release) struct debuginfod *client = malloc(sizeof *client);
    if (!client)
        return error_no_memory();
    *client = (struct debuginfod){.log = log,
                                  .miss_ns = miss_ns,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER};
    char *rest = arena_strdup(&client->strings, urls);
    if (!rest)
        return error_no_memory();
    for (const char *word; (word = strsep(&rest, " \t\n"));)
        if (*word && strncmp(word, "ima:", 4) != 0) // a policy for signatures, not a server
            log_failure(log, LOG_LEVEL_WARN,
                        error_wrap(add_server(client, word), "DEBUGINFOD_URLS"));
    if (!client->servers.len)
        return NULL;
    TRY(find_cache(client));
    *out = TAKE(client);
    return NULL;
}

void debuginfod_destroy(struct debuginfod *client)
{
    if (!client)
        return;
    pthread_mutex_lock(&client->lock);
    atomic_store(&client->stopping, true);
    pthread_cond_broadcast(&client->changed);
    pthread_mutex_unlock(&client->lock);
    if (client->has_thread)
        pthread_join(client->thread, NULL);
    http_client_destroy(client->http);
    vec_deinit(&client->jobs);
    vec_deinit(&client->servers);
    arena_deinit(&client->strings);
    free(client);
}
