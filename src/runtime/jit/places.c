// From an address at the time of a sample to its place, and later from the place to its name.
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "runtime/jit/asking.h"

enum {
    // A moment is the low half of a time in ms, so it must be recent. Older code has this age.
    ERA_MS = 1 << 24,
    METHOD_LIFE_MS = 30 * 1000, // a class can be unloaded, and another take its place
};
#define LOOK_ON_MISS_NS (100 * NS_PER_MS)

static int64_t time_of_moment(uint32_t moment)
{
    int64_t now_ms = clock_monotonic_ns() / NS_PER_MS;
    return now_ms - (uint32_t)((uint32_t)now_ms - moment);
}

// Puts a method in the table, at its own address. That must happen while the JVM still runs.
static bool learn_method(struct jit_code *code, uint64_t method, int64_t time_ms)
{
    const struct code_entry *known = code_table_find(&code->table, method, time_ms);
    bool is_known = known && known->start == method;
    struct map_entry *named = jit_cache_put(&code->jvm.methods, method);
    if (!named || (named->number && time_ms - (int64_t)named->number < METHOD_LIFE_MS))
        return is_known;
    named->number = (uint64_t)time_ms;
    char name[JIT_NAME_SIZE];
    if (!hotspot_name_method(&code->jvm.vm, &code->target, method, name))
        return is_known;
    code_table_add(&code->table, method, 1, time_ms, &(struct source_frame){name, "", ""});
    return true;
}

static void catch_up(struct jit_code *code, int64_t time_ns)
{
    bool is_blind = code->runtime == JIT_JVM ? !code->jvm.vm.is_loaded : !code->has_map;
    if (is_blind && time_ns - code->looked_ns > LOOK_ON_MISS_NS)
        jit_code_look(code);
    for (enum map_format format = 0; format < MAP_FORMAT_COUNT; format++)
        if (code->files[format].fd >= 0 && time_ns / NS_PER_MS > code->files[format].read_ms)
            code->has_grown |= jit_code_read(code);
}

struct jit_place jit_place_of(struct jit_code *code, uint64_t runtime_addr, uint64_t method,
                              int64_t time_ns)
{
    int64_t time_ms = time_ns / NS_PER_MS, since_ms = time_ms / ERA_MS * ERA_MS;
    pthread_mutex_lock(&code->lock);
    catch_up(code, time_ns);
    bool is_interpreted = hotspot_is_interpreter(&code->jvm.vm, runtime_addr);
    if (is_interpreted)
        runtime_addr =
            learn_method(code, method, time_ms) ? method : code->jvm.vm.interpreter_start;
    const struct code_entry *entry = code_table_find(&code->table, runtime_addr, time_ms);
    if (entry)
        since_ms = MAX(since_ms, MIN(entry->since_ms, time_ms));
    // The next map of a JVM may show other code here, and then that is the likelier.
    if (!is_interpreted && time_ms >= code->jvm.map_ms)
        since_ms = MAX(since_ms, code->jvm.map_ms);
    pthread_mutex_unlock(&code->lock);
    if (!entry && !is_interpreted && !atomic_exchange(&code->lacks_names, true))
        eventfd_write(code->shared->asker_fd, 1);
    return (struct jit_place){runtime_addr, (uint32_t)since_ms};
}

uint32_t jit_locate(struct jit_code *code, uint64_t address, uint32_t moment, int64_t deadline_ns,
                    struct pyro_profile *profile)
{
    int64_t time_ms = time_of_moment(moment);
    asking_refresh(code, deadline_ns);
    pthread_mutex_lock(&code->lock);
    const struct code_entry *entry = code_table_find(&code->table, address, time_ms);
    if (!entry && clock_monotonic_ns() - code->looked_ns > LOOK_ON_MISS_NS) {
        jit_code_look(code);
        entry = code_table_find(&code->table, address, time_ms);
    }
    struct source_frames frames;
    frames.count = 1;
    const char *name =
        hotspot_is_interpreter(&code->jvm.vm, address) ? FRAME_INTERPRETED : FRAME_UNKNOWN;
    frames.items[0] =
        entry ? code_table_frame(&code->table, entry) : (struct source_frame){name, "", ""};
    uint32_t location = location_of_frames(profile, 0, 0, &frames);
    pthread_mutex_unlock(&code->lock);
    return location;
}
