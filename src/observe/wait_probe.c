#include "observe/wait_probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct wait_probe {
    struct bpf_object *object;
    VEC(struct bpf_link *) links;
    struct bpf_link *describe, *confirm; // two of those
    fd_list bells;
    VEC(void *) bell_rings;

    const char *cgroup;
    struct bpf_wait_control control;
    struct bpf_wait_losses reported;
};

static bool is_for_waits(const char *name)
{
    return !strncmp(name, "wait_", strlen("wait_"));
}

void wait_probe_leave_out(struct bpf_object *object)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, object) if (is_for_waits(bpf_program__name(program)))
        bpf_program__set_autoload(program, false);
    struct bpf_map *map;
    bpf_object__for_each_map(map, object) if (is_for_waits(bpf_map__name(map)))
        bpf_map__set_autocreate(map, false);
}

static int map_fd(const struct wait_probe *probe, const char *name)
{
    return bpf_object__find_map_fd_by_name(probe->object, name);
}

static size_t bell_ring_size(void)
{
    return 2 * (size_t)getpagesize();
}

// A ring that is mapped read-only is overwritten, so it never fills.
static struct pyro_error *add_bell(struct wait_probe *probe, int cpu)
{
    struct perf_event_attr bell = perf_software_event(PERF_COUNT_SW_BPF_OUTPUT);
    bell.sample_type = PERF_SAMPLE_RAW;
    bell.sample_period = bell.wakeup_events = 1;
    if (!vec_reserve(&probe->bell_rings, 1))
        return error_no_memory();
    TRY(perf_open(&bell, -1, cpu, &probe->bells));
    int fd = probe->bells.items[probe->bells.len - 1];
    void *ring = mmap(NULL, bell_ring_size(), PROT_READ, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return error_advise(error_errno(errno, "locking memory for perf events"),
                            "raise ulimit -l");
    probe->bell_rings.items[probe->bell_rings.len++] = ring;
    if (bpf_map_update_elem(map_fd(probe, "wait_bells"), &cpu, &fd, BPF_ANY))
        return error_errno(errno, "giving the BPF program a perf event");
    return NULL;
}

static struct pyro_error *add_bells(struct wait_probe *probe)
{
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        AUTO(error_release) struct pyro_error *error = add_bell(probe, cpu);
        if (error && errno != ENODEV) // else the CPU is offline
            return TAKE(error);
    }
    return NULL;
}

static struct pyro_error *attach_programs(struct wait_probe *probe)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, probe->object)
    {
        const char *name = bpf_program__name(program);
        if (!is_for_waits(name))
            continue;
        if (!vec_reserve(&probe->links, 1))
            return error_no_memory();
        struct bpf_link *link = bpf_program__attach(program);
        if (!link)
            return error_errno(errno, "attaching to %s", bpf_program__section_name(program));
        probe->links.items[probe->links.len++] = link;
        if (!strcmp(name, "wait_describe"))
            probe->describe = link;
        else if (!strcmp(name, "wait_confirm"))
            probe->confirm = link;
    }
    return NULL;
}

static struct pyro_error *send_control(struct wait_probe *probe)
{
    struct stat folder; // a cgroup that is removed and made anew has another id
    if (probe->cgroup && !stat(probe->cgroup, &folder))
        probe->control.cgroup_id = folder.st_ino;
    if (bpf_map_update_elem(map_fd(probe, "wait_control"), &(uint32_t){0}, &probe->control,
                            BPF_ANY))
        return error_errno(errno, "telling the BPF program its target");
    return NULL;
}

static void close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}

static struct pyro_error *begin_pass(const struct bpf_link *link, FILE **out)
{
    AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(link));
    if (fd < 0 || !(*out = fdopen(fd, "r")))
        return error_errno(errno, "looking for waiting threads");
    take_fd(&fd);
    return NULL;
}

struct pyro_error *wait_probe_survey(struct wait_probe *probe, int64_t asleep_by_ns,
                                     struct survey_visitor *visitor)
{
    probe->control.asleep_by_ns = (uint64_t)asleep_by_ns;
    TRY(send_control(probe));
    AUTO(close_stream) FILE *described = NULL;
    AUTO(close_stream) FILE *confirmed = NULL;
    TRY(begin_pass(probe->describe, &described));
    TRY(begin_pass(probe->confirm, &confirmed));
    // A pass goes on only as it is read.
    for (struct bpf_sleeper sleeper; fread(&sleeper, sizeof sleeper, 1, described);)
        visitor->on_sleeper(visitor, &sleeper);
    for (struct bpf_still_asleep asleep; fread(&asleep, sizeof asleep, 1, confirmed);)
        visitor->on_still_asleep(visitor, &asleep);
    return NULL;
}

// It goes round twice, for the threads that others started before they were adopted themselves.
static struct pyro_error *adopt_running_threads(struct wait_probe *probe)
{
    for (int round = 0; round < 2; round++) {
        AUTO(close_stream) FILE *pass = NULL;
        TRY(begin_pass(probe->describe, &pass));
        (void)fgetc(pass); // no wait is old enough to be described, so this runs to the end
    }
    return NULL;
}

static struct pyro_error *start(struct wait_probe *probe, const struct target *target)
{
    probe->cgroup = target->kind == SCOPE_CGROUP ? target->cgroup : NULL;
    probe->control = (struct bpf_wait_control){
        .scope = target->kind == SCOPE_THREAD   ? WAITS_OF_PROCESS
                 : target->kind == SCOPE_CGROUP ? WAITS_OF_CGROUP
                                                : WAITS_OF_MACHINE,
        .pid = (uint32_t)target->pid,
        .own_pid = (uint32_t)getpid(),
        .with_subprocesses = target->with_subprocesses,
        .adopts = !target->awaits_exec,
    };
    TRY(send_control(probe));
    TRY(add_bells(probe));
    TRY(attach_programs(probe));
    if (probe->control.adopts)
        TRY(adopt_running_threads(probe));
    // A process's family only grows by inheritance, but anything may be moved into a cgroup.
    probe->control.adopts = probe->control.scope == WAITS_OF_CGROUP;
    return NULL;
}

struct pyro_error *wait_probe_create(struct bpf_object *object, const struct target *target,
                                     struct wait_probe **out)
{
    struct wait_probe *probe = calloc(1, sizeof *probe);
    if (!probe)
        return error_no_memory();
    probe->object = object;
    struct pyro_error *error = start(probe, target);
    if (error)
        wait_probe_destroy(probe);
    else
        *out = probe;
    return error_wrap(error, "timing waits");
}

struct bpf_wait_losses wait_probe_take_losses(struct wait_probe *probe)
{
    struct bpf_wait_losses before = probe->reported;
    bpf_map_lookup_elem(map_fd(probe, "wait_losses"), &(uint32_t){0}, &probe->reported);
    return (struct bpf_wait_losses){probe->reported.waits - before.waits,
                                    probe->reported.wait_ns - before.wait_ns};
}

void wait_probe_destroy(struct wait_probe *probe)
{
    if (!probe)
        return;
    vec_each (link, &probe->links)
        bpf_link__destroy(*link);
    vec_each (ring, &probe->bell_rings)
        munmap(*ring, bell_ring_size());
    vec_deinit(&probe->links);
    vec_deinit(&probe->bell_rings);
    fd_list_deinit(&probe->bells);
    free(probe);
}
