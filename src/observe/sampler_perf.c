// Samples by perf events alone, which an ordinary user may open on their own processes.
#include "observe/sampler.h"

// Every sample takes 64 KB of a ring, however little of the stack the kernel could copy.
enum {
    STACK_COPY = 65528,
    RING_SIZE = 4 << 20,
    ALL_RINGS = 64 << 20
};

// The kernel's register numbers, which is the order that it writes them in, as DWARF numbers.
#ifdef __x86_64__
#define REGISTER_MASK UINT64_C(0xff01ff)
static const uint8_t register_order[] = {0, 3, 2,  1,  4,  5,  6,  7, DWARF_REG_PC,
                                         8, 9, 10, 11, 12, 13, 14, 15};
#define DWARF_NUMBER(at) register_order[at]
#else
#define REGISTER_MASK UINT64_C(0x1ffffffff)
#define DWARF_NUMBER(at) (at)
#endif

struct perf_sampler {
    struct sampler base;
    struct perf_rings rings;
};

static struct pyro_error *attach(struct sampler *base, struct perf_event_attr clock,
                                 struct perf_scope scope)
{
    struct perf_sampler *sampler = CONTAINER_OF(base, struct perf_sampler, base);
    clock.exclude_kernel = clock.exclude_callchain_kernel = !base->sees_kernel;
    clock.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    clock.sample_regs_user = REGISTER_MASK;
    clock.sample_stack_user = STACK_COPY;
    return perf_rings_attach(&sampler->rings, &clock, scope, &base->clocks);
}

// The chain is the kernel's frames, then the user's pc and callers, each part after a marker.
static void read_call_chain(struct reader *r, struct raw_sample *sample)
{
    uint64_t count = read_u64le(r);
    const uint64_t *chain = (const uint64_t *)read_bytes(r, 8 * count);
    if (!chain)
        return;
    size_t user = 0;
    while (user < count && chain[user] != PERF_CONTEXT_USER)
        user++;
    if (user && chain[0] == PERF_CONTEXT_KERNEL) {
        sample->kernel_frames = chain + 1;
        sample->kernel_depth = user - 1;
    }
    if (user + 2 < count) {
        sample->linked_frames = chain + user + 2;
        sample->linked_depth = count - user - 2;
    }
}

static void read_user_state(struct reader *r, struct unwind_cursor *cursor)
{
    if (read_u64le(r) == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    for (int at = 0; at < __builtin_popcountll(REGISTER_MASK); at++)
        *(DWARF_NUMBER(at) == DWARF_REG_PC ? &cursor->pc : &cursor->regs[DWARF_NUMBER(at)]) =
            read_u64le(r);
    cursor_start(cursor);
    uint64_t room = read_u64le(r);
    const uint8_t *stack = read_bytes(r, room);
    uint64_t copied = room ? read_u64le(r) : 0;
    cursor->views[0] = (struct stack_view){cursor->regs[DWARF_REG_SP], stack, MIN(copied, room)};
}

static void drain(struct sampler *base, int64_t until_ns, struct sample_consumer *consumer)
{
    struct perf_sampler *sampler = CONTAINER_OF(base, struct perf_sampler, base);
    for (struct perf_record record; perf_rings_next(&sampler->rings, until_ns, &record);) {
        struct reader *r = &record.body;
        if (record.type == PERF_RECORD_LOST) {
            read_u64le(r); // the event's id
            consumer->on_lost(consumer, read_u64le(r));
        } else if (record.type == PERF_RECORD_SAMPLE) {
            struct raw_sample sample = {0};
            sample.pid = (pid_t)read_u32le(r);
            sample.tid = (pid_t)read_u32le(r);
            sample.time_ns = (int64_t)read_u64le(r);
            read_call_chain(r, &sample);
            read_user_state(r, &sample.cursor);
            consumer->on_sample(consumer, &sample);
        }
    }
}

static void destroy(struct sampler *base)
{
    struct perf_sampler *sampler = CONTAINER_OF(base, struct perf_sampler, base);
    perf_rings_deinit(&sampler->rings);
    free(sampler);
}

static bool may_see_kernel(void)
{
    struct perf_event_attr attr = perf_software_event(PERF_COUNT_SW_DUMMY);
    attr.exclude_kernel = 0;
    AUTO(fd_list_deinit) fd_list probe = {0};
    AUTO(error_release) struct pyro_error *refusal = perf_open(&attr, 0, -1, &probe);
    return !refusal;
}

struct pyro_error *sampler_perf_create(size_t max_bytes, struct sampler **out)
{
    static const struct sampler_ops ops = {attach, drain, destroy};
    struct perf_sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return error_no_memory();
    sampler->base = (struct sampler){&ops, &sampler->rings.fds, .sees_kernel = may_see_kernel(),
                                     .plans_fd = -1};
    AUTO(sampler_release) struct sampler *base = &sampler->base;
    size_t size = RING_SIZE, cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    while (size * cpus > (max_bytes ?: ALL_RINGS) && size > RING_SIZE / (max_bytes ? 32 : 8))
        size /= 2;
    TRY(perf_rings_init(&sampler->rings, size, false));
    *out = TAKE(base);
    return NULL;
}
