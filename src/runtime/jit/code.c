#include "runtime/jit/code.h"

#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "base/file.h"
#include "runtime/jit/dotnet.h"
#include "runtime/jit/jvm.h"
#include "runtime/jit/node.h"
#include "runtime/jit/recognise.h"
#include "runtime/jit/variables.h"

enum {
    LEAST_TABLE_BYTES = 1 << 20,
    MOST_TABLE_BYTES = 64 << 20,
    MAX_CACHED = 32 * 1024,
    MAX_JVM_TRIES = 48
};
// A runtime makes its files soon after it is mapped, so we look often at first.
#define FIRST_LOOK_PAUSE_NS (2 * NS_PER_MS)
#define LAST_LOOK_PAUSE_NS (10 * NS_PER_SEC)

struct map_entry *jit_cache_put(struct map *cache, uint64_t key)
{
    if (cache->len >= MAX_CACHED)
        map_deinit(cache);
    return map_put(cache, key);
}

struct jit_code *jit_code_create(struct jit_shared *shared, pid_t pid)
{
    struct jit_code *code = calloc(1, sizeof *code);
    if (!code)
        return NULL;
    code->shared = shared;
    pthread_mutex_init(&code->asking_lock, NULL);
    pthread_mutex_init(&code->lock, NULL);
    jit_target_init(&code->target, pid, shared->start_ns);
    for (enum map_format format = 0; format < MAP_FORMAT_COUNT; format++)
        code->files[format] = (struct map_file){format, -1};
    code->folder_fd = code->working_fd = -1;
    return code;
}

void jit_code_drop_maps(struct jit_code *code)
{
    const int folders[] = {code->target.tmp_fd, code->folder_fd};
    for (enum map_format format = 0; format < MAP_FORMAT_COUNT; format++) {
        struct map_name name = map_file_name(format, &code->target);
        bool is_ours = code->owns_maps && (format == MAP_PERF || code->runtime == JIT_DOTNET);
        for (size_t i = 0; is_ours && i < ARRAY_LEN(folders); i++)
            if (jit_target_has_file(&code->target, folders[i], name.text, &(struct stat){0}))
                unlinkat(folders[i], name.text, 0);
        if (code->watches[format])
            inotify_rm_watch(code->shared->inotify_fd, atomic_exchange(&code->watches[format], 0));
        map_file_close(&code->files[format]);
    }
}

void jit_code_destroy(struct jit_code *code)
{
    if (!code)
        return;
    jit_code_drop_maps(code);
    node_remove_logs(&code->target, code->working_fd);
    code->shared->table_count -= code->has_map;
    close_fd(&code->folder_fd);
    close_fd(&code->working_fd);
    code_table_deinit(&code->table);
    map_deinit(&code->shapes);
    map_deinit(&code->jvm.methods);
    free((char *)code->jvm.library.path);
    pyro_error_destroy(code->refusal);
    jit_target_deinit(&code->target);
    pthread_mutex_destroy(&code->lock);
    pthread_mutex_destroy(&code->asking_lock);
    free(code);
}

static void adopt(struct jit_code *code, enum jit_runtime runtime,
                  const struct mapped_region *region)
{
    const struct jit_target *target = &code->target;
    code->runtime = runtime;
    code->look_pause_ns = FIRST_LOOK_PAUSE_NS;
    code->owns_maps = code->shared->options.is_started && jit_variables_cause_maps(runtime, target);
    const char *folder = dotnet_setting(target, "PerfMapJitDumpPath");
    if (runtime == JIT_DOTNET && folder && code->folder_fd < 0)
        code->folder_fd = jit_target_open_folder(target, folder);
    if (runtime == JIT_NODE && code->owns_maps)
        code->working_fd = node_open_folder_of_logs(target);
    if (runtime == JIT_JVM) {
        code->jvm.library = *region;
        code->jvm.library.path = strdup(region->path);
    }
}

static void note_dump(struct jit_code *code, const char *path)
{
    AUTO_FREE char *folder = strndup(path, (size_t)(path_basename(path) - path));
    if (folder)
        code->folder_fd = jit_target_open_folder(&code->target, folder);
    code->look_pause_ns = FIRST_LOOK_PAUSE_NS;
}

bool jit_code_notice(struct jit_code *code, const struct mapped_region *region)
{
    if (!jit_is_sign_of_generating(region))
        return false;
    pthread_mutex_lock(&code->lock);
    enum jit_runtime runtime = jit_runtime_of_region(region);
    if (!code->runtime && !runtime && !code->has_read_program) {
        runtime = jit_runtime_of_program(&code->target);
        code->has_read_program = true;
    }
    bool is_new_runtime = runtime && !code->runtime;
    bool is_new_dump = code->folder_fd < 0 && jit_is_dump(region);
    if (is_new_dump)
        note_dump(code, region->path);
    if (is_new_runtime)
        adopt(code, runtime, region);
    pthread_mutex_unlock(&code->lock);
    return is_new_runtime || is_new_dump;
}

bool jit_code_has_file(const struct jit_code *code, enum map_format format)
{
    struct map_name name = map_file_name(format, &code->target);
    struct stat status;
    return jit_target_has_file(&code->target, code->target.tmp_fd, name.text, &status) ||
           jit_target_has_file(&code->target, code->folder_fd, name.text, &status);
}

static void limit_table(struct jit_code *code)
{
    size_t share = code->shared->options.memory_limit / MAX(code->shared->table_count, 1u);
    code->table.byte_limit = MIN(MAX(share, LEAST_TABLE_BYTES), MOST_TABLE_BYTES);
}

static bool open_map(struct jit_code *code, struct map_file *file)
{
    if (!map_file_open(file, &code->target, code->folder_fd) &&
        !map_file_open(file, &code->target, code->target.tmp_fd))
        return false;
    code->shared->table_count += !code->has_map;
    code->has_map = true;
    return true;
}

static void follow_map(struct jit_code *code, struct map_file *file)
{
    if (file->fd >= 0 || !open_map(code, file))
        return;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file->fd);
    int watch = inotify_add_watch(code->shared->inotify_fd, path, IN_MODIFY);
    code->watches[file->format] = MAX(watch, 0);
}

// A JVM writes its whole map each time. What is new in it came after the one before.
static void read_jvm_map(struct jit_code *code)
{
    struct map_file *file = &code->files[MAP_PERF];
    struct stat status, *former = &code->jvm.map_status;
    if (open_map(code, file) && !fstat(file->fd, &status) &&
        (status.st_size != former->st_size || status.st_mtim.tv_sec != former->st_mtim.tv_sec ||
         status.st_mtim.tv_nsec != former->st_mtim.tv_nsec)) {
        limit_table(code);
        map_file_read_whole(file, JIT_JVM, code->jvm.map_ms, &code->table);
        *former = status;
        code->jvm.map_ms = clock_monotonic_ns() / NS_PER_MS;
    }
    map_file_close(file);
}

static void look_into_jvm(struct jit_code *code)
{
    if (code->jvm.vm.is_loaded || code->jvm.tries >= MAX_JVM_TRIES || !code->jvm.library.path)
        return;
    code->jvm.tries++;
    if (hotspot_load(&code->jvm.vm, &code->target, &code->jvm.library))
        code->jvm.loses_callers = !jvm_keeps_callers(&code->target, &code->jvm.vm);
}

bool jit_code_read(struct jit_code *code)
{
    limit_table(code);
    // Of two maps, that with exact times goes last, and so prevails.
    bool has_more = map_file_read(&code->files[MAP_PERF], code->runtime, &code->table);
    return map_file_read(&code->files[MAP_JITDUMP], code->runtime, &code->table) || has_more;
}

void jit_code_look(struct jit_code *code)
{
    code->looked_ns = clock_monotonic_ns();
    node_remove_logs(&code->target, code->working_fd);
    if (code->runtime == JIT_JVM) {
        look_into_jvm(code);
        read_jvm_map(code);
    } else {
        follow_map(code, &code->files[MAP_PERF]);
    }
    follow_map(code, &code->files[MAP_JITDUMP]);
    code->has_grown |= jit_code_read(code);
}

int64_t jit_code_tend(struct jit_code *code, int64_t now_ns)
{
    pthread_mutex_lock(&code->lock);
    if (code->look_pause_ns && now_ns >= code->looked_ns + code->look_pause_ns) {
        code->look_pause_ns = MIN(code->look_pause_ns * 5 / 4, LAST_LOOK_PAUSE_NS);
        jit_code_look(code);
    } else if (atomic_exchange(&code->has_grown, false)) {
        code->has_grown |= jit_code_read(code);
    }
    int64_t next_ns = code->look_pause_ns ? code->looked_ns + code->look_pause_ns : INT64_MAX;
    pthread_mutex_unlock(&code->lock);
    // A file that grows without end must not take all of our time.
    int64_t rested_ns = clock_monotonic_ns() + 10 * (clock_monotonic_ns() - now_ns);
    return code->has_grown ? MIN(next_ns, rested_ns) : next_ns;
}
