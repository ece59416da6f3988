// Targets from files. They are read again and again, and compared by content: that notices every
// way of replacing one, a ConfigMap's swap of links and a write over NFS included.
#include <errno.h>
#include <glob.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "scrape/source.h"
#include "scrape/target_groups.h"

struct known_file {
    uint64_t content; // a hash of what was last parsed, well or not
    bool is_failing, was_seen;
};

struct file_source {
    struct source source;
    const struct file_discovery *config;
    uv_timer_t timer;
    struct map files; // by the hash of the path
    bool is_failing;  // to list a folder
};

static struct pyro_error *publish_file(struct file_source *files, const char *path, uint64_t key,
                                       const struct buf *content)
{
    AUTO(target_list_deinit) struct target_list list = {0};
    bool is_json = !strcasecmp(strrchr(path, '.') ?: "", ".json");
    TRY(target_groups_parse(content->data, content->len, is_json, &list));
    return source_publish(&files->source, key, &list);
}

static void read_file(struct file_source *files, const char *path)
{
    uint64_t key = hash_bytes(path, strlen(path));
    struct map_entry *entry = map_put(&files->files, key);
    if (!entry || (!entry->pointer && !(entry->pointer = calloc(1, sizeof(struct known_file)))))
        return; // the next round tries again
    struct known_file *file = entry->pointer;
    file->was_seen = true;
    AUTO(buf_deinit) struct buf content = {0};
    struct pyro_error *error = file_read(path, MAX_TARGET_LIST_BYTES, &content);
    uint64_t hash = error ? 0 : hash_bytes(buf_str(&content), content.len);
    if (!error && hash == file->content)
        return;
    file->content = hash;
    if (!error) {
        error = publish_file(files, path, key, &content);
        file->is_failing &= !error; // new content with a fault is news
    }
    source_report(&files->source, path, &file->is_failing, error);
}

static void forget_unseen(struct file_source *files)
{
    AUTO(vec_deinit) VEC(uint64_t) gone = {0};
    map_each (entry, &files->files) {
        struct known_file *file = entry->pointer;
        if (file && file->was_seen)
            file->was_seen = false;
        else if (!vec_push(&gone, entry->key))
            break;
    }
    vec_each (key, &gone) {
        source_withdraw(&files->source, *key);
        free(map_pointer(&files->files, *key));
        map_remove(&files->files, *key);
    }
}

// A folder that is gone has no files, but one that cannot be listed may still have them.
static int is_listing_fault(const char *folder, int errnum)
{
    (void)folder;
    return errnum != ENOENT && errnum != ENOTDIR;
}

static struct pyro_error *read_matches(struct file_source *files, const char *pattern)
{
    AUTO(globfree) glob_t found = {0};
    int result = glob(pattern, 0, is_listing_fault, &found);
    if (result && result != GLOB_NOMATCH)
        return error_errno(errno, "listing %s", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++)
        read_file(files, found.gl_pathv[i]);
    return NULL;
}

static void refresh(uv_timer_t *timer)
{
    struct file_source *files = CONTAINER_OF(timer, struct file_source, timer);
    struct pyro_error *error = NULL;
    for (size_t i = 0; i < files->config->patterns.len; i++) {
        AUTO(error_release)
        struct pyro_error *fault = read_matches(files, files->config->patterns.items[i]);
        error = error ?: TAKE(fault);
    }
    if (!error)
        forget_unseen(files);
    source_report(&files->source, "file discovery", &files->is_failing, error);
}

static void stop(struct source *source)
{
    struct file_source *files = CONTAINER_OF(source, struct file_source, source);
    map_each (entry, &files->files)
        free(entry->pointer);
    map_deinit(&files->files);
}

struct pyro_error *file_source_start(struct source_list *sources, const struct scrape_job *job,
                                     const struct file_discovery *config)
{
    struct file_source *files = source_create(sources, job, sizeof *files, stop);
    if (!files)
        return error_no_memory();
    files->config = config;
    uint64_t period_ms = config->refresh_ns / NS_PER_MS;
    uv_timer_init(&sources->context->loop, &files->timer);
    uv_timer_start(&files->timer, refresh, period_ms, period_ms);
    refresh(&files->timer);
    if (!files->files.len)
        log_warn(sources->context->options.log, "job %s: no file matches %s yet", job->name,
                 config->patterns.items[0]);
    return NULL;
}
