#include "observe/perf_event.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"

enum {
    LARGEST_RECORD = 64 * 1024,
    SMALLEST_RING = 2 * LARGEST_RECORD
};

struct perf_ring {
    int cpu;
    struct perf_event_mmap_page *control;
    size_t mapped_len;
};

void fd_list_deinit(fd_list *fds)
{
    vec_each (fd, fds)
        close(*fd);
    vec_deinit(fds);
}

struct perf_event_attr perf_software_event(enum perf_sw_ids which)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = which,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}

// Returns the number in a kernel setting's file, or 0.
static long read_setting(const char *path)
{
    AUTO(buf_deinit) struct buf text = {0};
    pyro_error_destroy(file_read(path, 64, &text));
    return strtol(buf_str(&text), NULL, 10);
}

static struct pyro_error *explain_refusal(int errnum, const struct perf_event_attr *attr, pid_t tid)
{
    struct pyro_error *error = error_errno(errnum, "opening a perf event");
    if (errnum == EMFILE)
        return error_advise(error, "raise the limit on open files (ulimit -n)");
    if (errnum == EINVAL && attr->inherit_thread)
        return error_advise(error, "leaving subprocesses out needs Linux 5.13");
    if (errnum != EACCES && errnum != EPERM && errnum != ENOSYS)
        return error;
    long paranoid = read_setting("/proc/sys/kernel/perf_event_paranoid");
    if (paranoid > 2 && geteuid())
        return error_advise(error, "use sudo, or lower kernel.perf_event_paranoid from %ld to 2",
                            paranoid);
    if (tid && geteuid() && errnum == EACCES) // the others come from a seccomp filter
        return error_advise(error, "use sudo to profile a process that is not yours");
    return error_advise(error, "in a container, grant CAP_PERFMON or allow perf_event_open");
}

static struct pyro_error *open_event(const struct perf_event_attr *attr, int subject, int cpu,
                                     unsigned long flags, fd_list *fds)
{
    if (!vec_reserve(fds, 1))
        return error_no_memory();
    long fd = syscall(SYS_perf_event_open, attr, subject, cpu, -1, PERF_FLAG_FD_CLOEXEC | flags);
    if (fd < 0)
        return explain_refusal(errno, attr, subject);
    fds->items[fds->len++] = (int)fd;
    return NULL;
}

struct pyro_error *perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, fd_list *fds)
{
    return open_event(attr, tid, cpu, 0, fds);
}

struct pyro_error *perf_open_scope(const struct perf_event_attr *attr, struct perf_scope scope,
                                   fd_list *fds)
{
    if (scope.kind == SCOPE_CGROUP)
        return open_event(attr, scope.cgroup_fd, scope.cpu, PERF_FLAG_PID_CGROUP, fds);
    return scope.kind == SCOPE_MACHINE ? perf_open(attr, -1, scope.cpu, fds)
                                       : perf_open(attr, scope.tid, -1, fds);
}

// The kernel's list is like "0-3,8".
struct pyro_error *list_online_cpus(cpu_list *out)
{
    AUTO(buf_deinit) struct buf text = {0};
    AUTO(error_release)
    struct pyro_error *unlisted = file_read("/sys/devices/system/cpu/online", 1 << 16, &text);
    if (unlisted)
        buf_printf(&text, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    char *at = (char *)buf_str(&text);
    do {
        long first = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        for (long cpu = first; cpu <= last; cpu++)
            if (!vec_push(out, (int)cpu))
                return error_no_memory();
    } while (*at++ == ',');
    return NULL;
}

static void unmap_rings(struct perf_rings *rings)
{
    vec_each (ring, &rings->rings)
        munmap(ring->control, ring->mapped_len);
    vec_deinit(&rings->rings);
    fd_list_deinit(&rings->fds);
}

static struct pyro_error *add_ring(struct perf_rings *rings, int cpu, bool *refused)
{
    struct perf_event_attr attr = perf_software_event(PERF_COUNT_SW_DUMMY);
    attr.watermark = 1;
    attr.wakeup_watermark = rings->is_prompt ? 1 : (uint32_t)(rings->size / 4);
    if (!vec_reserve(&rings->rings, 1))
        return error_no_memory();
    TRY(perf_open(&attr, getpid(), cpu, &rings->fds)); // it must outlive the calling thread
    size_t len = rings->size + (size_t)getpagesize();
    void *memory = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED,
                        rings->fds.items[rings->fds.len - 1], 0);
    *refused = memory == MAP_FAILED;
    if (*refused) {
        struct pyro_error *error = error_errno(errno, "locking memory for perf events");
        close(rings->fds.items[--rings->fds.len]);
        return error_advise(error, "raise ulimit -l or kernel.perf_event_mlock_kb");
    }
    rings->rings.items[rings->rings.len++] = (struct perf_ring){cpu, memory, len};
    return NULL;
}

static struct pyro_error *add_rings(struct perf_rings *rings, const cpu_list *cpus, bool *refused)
{
    vec_each (cpu, cpus)
        TRY(add_ring(rings, *cpu, refused));
    return NULL;
}

struct pyro_error *perf_rings_init(struct perf_rings *rings, size_t size, bool prompt)
{
    rings->is_prompt = prompt;
    rings->scratch = malloc(LARGEST_RECORD);
    if (!rings->scratch)
        return error_no_memory();
    AUTO(vec_deinit) cpu_list cpus = {0};
    TRY(list_online_cpus(&cpus));
    for (rings->size = size;; rings->size /= 2) {
        bool refused = false;
        struct pyro_error *error = add_rings(rings, &cpus, &refused);
        if (!refused || rings->size <= SMALLEST_RING)
            return error;
        pyro_error_destroy(error);
        unmap_rings(rings);
    }
}

void perf_rings_deinit(struct perf_rings *rings)
{
    unmap_rings(rings);
    free(TAKE(rings->scratch));
}

static struct pyro_error *connect_last(const fd_list *fds, int ring_fd)
{
    if (ioctl(fds->items[fds->len - 1], PERF_EVENT_IOC_SET_OUTPUT, ring_fd))
        return error_errno(errno, "connecting a perf event to its ring");
    return NULL;
}

struct pyro_error *perf_rings_attach(struct perf_rings *rings, const struct perf_event_attr *attr,
                                     struct perf_scope scope, fd_list *fds)
{
    size_t at = 0;
    if (scope.kind == SCOPE_THREAD) {
        for (; at < rings->rings.len; at++) {
            TRY(perf_open(attr, scope.tid, rings->rings.items[at].cpu, fds));
            TRY(connect_last(fds, rings->fds.items[at]));
        }
        return NULL;
    }
    while (at < rings->rings.len && rings->rings.items[at].cpu != scope.cpu)
        at++;
    if (at == rings->rings.len)
        TRY(add_ring(rings, scope.cpu, &(bool){false}));
    TRY(perf_open_scope(attr, scope, fds));
    return connect_last(fds, rings->fds.items[at]);
}

// Records are made of whole words, so no word wraps around the end of the ring.
static const void *word_at(const struct perf_ring *ring, size_t after_tail)
{
    const struct perf_event_mmap_page *control = ring->control;
    return (const char *)control + control->data_offset +
           ((control->data_tail + after_tail) & (control->data_size - 1));
}

static int64_t time_of_oldest(const struct perf_ring *ring)
{
    if (__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) == ring->control->data_tail)
        return INT64_MAX;
    // A sample has its time after its ids; every other record ends with it.
    const struct perf_event_header *header = word_at(ring, 0);
    return *(const int64_t *)word_at(ring,
                                     header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 8);
}

static void release_current(struct perf_rings *rings)
{
    struct perf_ring *ring = TAKE(rings->current);
    if (!ring)
        return;
    const struct perf_event_header *header = word_at(ring, 0);
    __atomic_store_n(&ring->control->data_tail, ring->control->data_tail + header->size,
                     __ATOMIC_RELEASE);
}

bool perf_rings_next(struct perf_rings *rings, int64_t until_ns, struct perf_record *record)
{
    release_current(rings);
    record->time_ns = INT64_MAX;
    vec_each (ring, &rings->rings) {
        int64_t time_ns = time_of_oldest(ring);
        if (time_ns < record->time_ns && time_ns <= until_ns) {
            record->time_ns = time_ns;
            rings->current = ring;
        }
    }
    const struct perf_ring *ring = rings->current;
    if (!ring)
        return false;

    const struct perf_event_header *header = word_at(ring, 0);
    size_t size = ring->control->data_size, to_end = size - (ring->control->data_tail & (size - 1));
    if (header->size > to_end) {
        memcpy(rings->scratch, header, to_end);
        memcpy(rings->scratch + to_end, word_at(ring, to_end), header->size - to_end);
        header = (const void *)rings->scratch;
    }
    record->type = header->type;
    record->misc = header->misc;
    record->body = reader_of(header + 1, header->size - sizeof *header);
    return true;
}
