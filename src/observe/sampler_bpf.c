// Samples by a BPF program, which copies whole stacks.
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/procfs.h"
#include "observe/frame_chunks.h"
#include "observe/pt_regs.h"
#include "observe/sampler.h"
#include "observe/wait_probe.h"

EMBED(bpf_program_file, "sample.bpf.o");

enum {
    SMALLEST_RING = 2 << 20,
    SMALLEST_RING_WITH_WAITS = 8 << 20, // many threads may wake at once
    LARGEST_RING = 128 << 20
};

struct bpf_sampler {
    struct sampler base;
    struct bpf_object *object;
    struct bpf_program *on_tick; // NULL if only waits are wanted
    struct ring_buffer *ring;
    fd_list wake_fds;
    uint64_t lost_reported;
    struct frame_chunks chunks;

    // For the length of a drain.
    struct sample_consumer *consumer;
    int64_t until_ns;
};

static struct pyro_error *attach(struct sampler *base, struct perf_event_attr clock,
                                 struct perf_scope scope)
{
    struct bpf_sampler *sampler = CONTAINER_OF(base, struct bpf_sampler, base);
    if (!sampler->on_tick) // a clock would cost a change of timer at each context switch
        return NULL;
    clock.exclude_kernel = 0;
    // One event follows the thread over all CPUs, so moving never restarts its period.
    TRY(perf_open_scope(&clock, scope, &base->clocks));
    int program = bpf_program__fd(sampler->on_tick);
    if (ioctl(base->clocks.items[base->clocks.len - 1], PERF_EVENT_IOC_SET_BPF, program))
        return error_errno(errno, "attaching the BPF program");
    return NULL;
}

static void read_stacks(struct bpf_sampler *sampler, const struct bpf_record *record,
                        struct raw_sample *sample)
{
    sample->kernel_frames = (const uint64_t *)record->kernel.frames;
    sample->kernel_depth = record->kernel.depth;
    sample->interpreted = frame_chunks_take(&sampler->chunks, record->tid, &record->walked);
    cursor_of_pt_regs(record->regs, &sample->cursor);
    const uint8_t *bytes = record->bytes;
    for (size_t i = 0; i < ARRAY_LEN(record->copies); i++) {
        const struct bpf_stack_copy *copy = &record->copies[i];
        sample->cursor.views[i] = (struct stack_view){copy->runtime_addr, bytes, copy->len};
        bytes += copy->len;
    }
}

static int deliver(void *context, void *data, size_t size)
{
    (void)size;
    struct bpf_sampler *sampler = context;
    const struct bpf_record *record = data;
    if (record->kind == RECORD_OF_FRAMES) {
        frame_chunks_add(&sampler->chunks, data);
        return 0;
    }
    struct raw_sample sample = {
        .time_ns = (int64_t)record->time_ns,
        .pid = (pid_t)record->pid,
        .tid = (pid_t)record->tid,
        .waits = record->wait.count,
        .wait_ns = (int64_t)record->wait.ns,
        .runnable_ns = (int64_t)record->wait.runnable_ns,
        .wait_began_ns = (int64_t)record->wait.began_ns,
        .is_stackless = record->wait.is_known,
    };
    if (!sample.is_stackless)
        read_stacks(sampler, record, &sample);
    sampler->consumer->on_sample(sampler->consumer, &sample);
    // Under a flood the ring never empties, so a negative result ends the drain.
    return sample.time_ns > sampler->until_ns ? -EAGAIN : 0;
}

static void drain(struct sampler *base, int64_t until_ns, struct sample_consumer *consumer)
{
    struct bpf_sampler *sampler = CONTAINER_OF(base, struct bpf_sampler, base);
    sampler->consumer = consumer;
    sampler->until_ns = until_ns;
    ring_buffer__consume(sampler->ring);

    uint32_t key = 0;
    uint64_t lost = sampler->lost_reported;
    bpf_map__lookup_elem(bpf_object__find_map_by_name(sampler->object, "lost"), &key, sizeof key,
                         &lost, sizeof lost, 0);
    if (lost > sampler->lost_reported)
        consumer->on_lost(consumer, lost - sampler->lost_reported);
    sampler->lost_reported = lost;
}

static void destroy(struct sampler *base)
{
    struct bpf_sampler *sampler = CONTAINER_OF(base, struct bpf_sampler, base);
    ring_buffer__free(sampler->ring);
    bpf_object__close(sampler->object);
    frame_chunks_deinit(&sampler->chunks);
    vec_deinit(&sampler->wake_fds); // the object owned the descriptor
    free(sampler);
}

// Each CPU gets room for 20 ms of the largest samples, from 4 to 16 of them.
static uint32_t ring_size(const struct bpf_sampler_options *options)
{
    uint64_t samples = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * MIN(MAX(options->hz / 50, 4), 16);
    uint64_t wanted = samples * options->stack_limit;
    uint32_t size = options->with_waits ? SMALLEST_RING_WITH_WAITS : SMALLEST_RING;
    while (size < wanted && size < MIN(options->max_ring_bytes ?: LARGEST_RING, LARGEST_RING))
        size *= 2;
    return size;
}

static struct pyro_error *explain_refusal(int errnum)
{
    if (errnum == EPERM)
        return error_advise(error_errno(errnum, "loading the BPF program"),
                            "use sudo, or grant CAP_BPF and CAP_PERFMON");
    return error_advise(error_errno(errnum, "the kernel rejected the BPF program"),
                        "it needs Linux 5.17 with BTF in /sys/kernel/btf");
}

static void choose_programs(struct bpf_sampler *sampler, const struct bpf_sampler_options *options)
{
    sampler->on_tick = bpf_object__find_program_by_name(sampler->object, "take_sample");
    if (!options->with_cpu)
        bpf_program__set_autoload(TAKE(sampler->on_tick), false);
    if (options->with_waits)
        sampler->base.wait_programs = sampler->object;
    else
        wait_probe_leave_out(sampler->object);
}

static struct pyro_error *load(struct bpf_sampler *sampler,
                               const struct bpf_sampler_options *options)
{
    if (!getenv("PYROMETER_DEBUG_BPF")) // else libbpf prints the verifier's reasons
        libbpf_set_print(NULL);
    sampler->object = bpf_object__open_mem(bpf_program_file, EMBED_SIZE(bpf_program_file), NULL);
    if (!sampler->object)
        return error_errno(errno, "reading the BPF program");

    choose_programs(sampler, options);
    struct bpf_settings settings = {options->stack_limit & -COPY_PAGE, procfs_inner_pid_namespace(),
                                    (uint32_t)(NS_PER_SEC / options->hz)};
    struct bpf_map *constants = bpf_object__find_map_by_name(sampler->object, ".rodata");
    struct bpf_map *samples = bpf_object__find_map_by_name(sampler->object, "samples");
    if (bpf_map__set_initial_value(constants, &settings, sizeof settings) ||
        bpf_map__set_max_entries(samples, ring_size(options)))
        return error_errno(errno, "configuring the BPF program");
    int refusal = bpf_object__load(sampler->object);
    malloc_trim(0); // libbpf has just read and dropped megabytes of the kernel's types
    if (refusal)
        return explain_refusal(-refusal);

    sampler->base.plans_fd = bpf_map__fd(bpf_object__find_map_by_name(sampler->object, "plans"));
    sampler->base.kept_texts_fd = bpf_object__find_map_fd_by_name(sampler->object, "kept_texts");
    sampler->ring = ring_buffer__new(bpf_map__fd(samples), deliver, sampler, NULL);
    if (!sampler->ring)
        return error_errno(errno, "mapping the BPF ring");
    return vec_push(&sampler->wake_fds, bpf_map__fd(samples)) ? NULL : error_no_memory();
}

struct pyro_error *sampler_bpf_create(const struct bpf_sampler_options *options,
                                      struct sampler **out)
{
    static const struct sampler_ops ops = {attach, drain, destroy};
    struct bpf_sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return error_no_memory();
    sampler->base = (struct sampler){&ops, &sampler->wake_fds, .sees_kernel = true};
    AUTO(sampler_release) struct sampler *base = &sampler->base;
    TRY(load(sampler, options));
    *out = TAKE(base);
    return NULL;
}
