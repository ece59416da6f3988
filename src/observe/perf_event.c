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
    if (tid && geteuid())
        return error_advise(error, "use sudo to profile a process that is not yours");
    return error_advise(error, "in a container, grant CAP_PERFMON or allow perf_event_open");
}

struct pyro_error *perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, fd_list *fds)
{
    if (!vec_reserve(fds, 1))
        return error_no_memory();
    long fd = syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return explain_refusal(errno, attr, tid);
    fds->items[fds->len++] = (int)fd;
    return NULL;
}

// Adds a ring, not yet mapped, for each CPU of the kernel's list, such as "0-3,8".
static struct pyro_error *list_cpus(struct perf_rings *rings)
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
            if (!vec_push(&rings->rings, (struct perf_ring){.cpu = (int)cpu}))
                return error_no_memory();
    } while (*at++ == ',');
    return NULL;
}

static void unmap_rings(struct perf_rings *rings)
{
    vec_each (ring, &rings->rings)
        if (ring->control)
            munmap(TAKE(ring->control), ring->mapped_len);
    fd_list_deinit(&rings->fds);
}

static struct pyro_error *map_rings(struct perf_rings *rings, size_t size, bool prompt,
                                    bool *refused)
{
    struct perf_event_attr attr = perf_software_event(PERF_COUNT_SW_DUMMY);
    attr.watermark = 1;
    attr.wakeup_watermark = prompt ? 1 : (uint32_t)(size / 4);
    vec_each (ring, &rings->rings) {
        TRY(perf_open(&attr, 0, ring->cpu, &rings->fds));
        ring->mapped_len = size + (size_t)getpagesize();
        void *memory = mmap(NULL, ring->mapped_len, PROT_READ | PROT_WRITE, MAP_SHARED,
                            rings->fds.items[rings->fds.len - 1], 0);
        *refused = memory == MAP_FAILED;
        if (*refused)
            return error_advise(error_errno(errno, "locking memory for perf events"),
                                "raise ulimit -l or kernel.perf_event_mlock_kb");
        ring->control = memory;
    }
    return NULL;
}

struct pyro_error *perf_rings_init(struct perf_rings *rings, size_t size, bool prompt)
{
    rings->scratch = malloc(LARGEST_RECORD);
    if (!rings->scratch)
        return error_no_memory();
    TRY(list_cpus(rings));
    for (;; size /= 2) {
        bool refused = false;
        struct pyro_error *error = map_rings(rings, size, prompt, &refused);
        if (!refused || size <= SMALLEST_RING)
            return error;
        pyro_error_destroy(error);
        unmap_rings(rings);
    }
}

void perf_rings_deinit(struct perf_rings *rings)
{
    unmap_rings(rings);
    vec_deinit(&rings->rings);
    free(TAKE(rings->scratch));
}

struct pyro_error *perf_rings_attach(struct perf_rings *rings, const struct perf_event_attr *attr,
                                     pid_t tid, fd_list *fds)
{
    for (size_t i = 0; i < rings->rings.len; i++) {
        TRY(perf_open(attr, tid, rings->rings.items[i].cpu, fds));
        if (ioctl(fds->items[fds->len - 1], PERF_EVENT_IOC_SET_OUTPUT, rings->fds.items[i]))
            return error_errno(errno, "connecting a perf event to its ring");
    }
    return NULL;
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
