// The library that `pyrometer exec` puts into a program: the probe, and its line to the profiler.
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/maps_line.h"
#include "inproc/patch.h"
#include "inproc/preload_protocol.h"
#include "inproc/probe/probe.h"
#include "inproc/probe/system.h"

static uint64_t fields[PRELOAD_FIELD_COUNT];
static struct sockaddr_un address = {AF_UNIX};
static socklen_t address_len;
static size_t size;
static long profiled_pid; // a child of vfork shares our memory, and must leave it alone

static bool send_hello(long memory_fd)
{
    struct preload_hello hello = {fields[PRELOAD_SECRET]};
    SYSTEM(prctl, PR_GET_NAME, hello.process_name);
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &(int){(int)memory_fd}, sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){&hello, sizeof hello},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    long fd = SYSTEM(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return false;
    bool is_sent = !SYSTEM(connect, fd, &address, address_len) &&
                   SYSTEM(sendmsg, fd, &message, MSG_NOSIGNAL) > 0;
    SYSTEM(close, fd);
    return is_sent;
}

// Returns a region that the profiler has too, or NULL.
static struct region *share_region(void)
{
    // Growing a file past this limit would raise a signal.
    uint64_t file_size_limit[2] = {0};
    SYSTEM(prlimit64, 0, 1, NULL, file_size_limit);
    long fd = file_size_limit[0] < size
                  ? -1
                  : SYSTEM(memfd_create, "pyrometer", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return NULL;
    long mapped = -1;
    if (!SYSTEM(ftruncate, fd, size) &&
        !SYSTEM(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) && send_hello(fd))
        mapped = SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    SYSTEM(close, fd);
    return mapped < 0 ? NULL : (struct region *)mapped;
}

// If the profiler is gone or anything fails, the program simply runs unprofiled.
static void start(void)
{
    bool is_wanted = !fields[PRELOAD_ONLY_CHILD_OF] ||
                     (uint64_t)SYSTEM(getppid) == fields[PRELOAD_ONLY_CHILD_OF];
    struct region *region = is_wanted ? share_region() : NULL;
    if (!region)
        return;
    region->ring_size = size - sizeof *region;
    profiled_pid = SYSTEM(getpid);
    probe_set_region(region);
    uint32_t kinds = (uint32_t)fields[PRELOAD_KINDS];
    probe_configure(&(struct probe_settings){
        .kinds = kinds,
        .hooked_kinds = kinds & (PYRO_HEAP | PYRO_LOCK),
        .hz = (uint32_t)fields[PRELOAD_HZ],
        .max_depth = MAX_PROBE_DEPTH,
        .heap_interval_bytes = fields[PRELOAD_HEAP_INTERVAL],
        .lock_interval_ns = DEFAULT_LOCK_INTERVAL_NS,
        .use_perf_events = true,
    });
}

static void restart_in_child(void)
{
    int saved_errno = errno;
    struct region *parents = probe.region;
    probe_after_fork();
    if (parents) {
        SYSTEM(munmap, parents, size);
        start();
    }
    errno = saved_errno;
}

// glibc's pthread_atfork is no symbol of its shared library, and musl lacks what it calls.
static bool watch_forks(void)
{
    int (*register_handlers)(void *, void *, void (*)(void), void *) =
        dlsym(RTLD_DEFAULT, "__register_atfork");
    if (!register_handlers)
        register_handlers = dlsym(RTLD_DEFAULT, "pthread_atfork");
    dlerror();
    return register_handlers && !register_handlers(NULL, NULL, restart_in_child, NULL);
}

static bool read_variable(const char *text)
{
    for (size_t i = 0; text && i < PRELOAD_FIELD_COUNT; i++)
        fields[i] = proc_number(&text, 16);
    if (!text || !fields[PRELOAD_HZ] || !fields[PRELOAD_HEAP_INTERVAL] ||
        strlen(text) >= sizeof address.sun_path)
        return false;
    memcpy(address.sun_path + 1, text, strlen(text)); // an abstract name
    address_len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(text));
    return true;
}

__attribute__((constructor)) static void begin(void)
{
    INSIDE_PROFILER;
    int saved_errno = errno;
    hooks_find_originals();
    if (read_variable(getenv(PRELOAD_VARIABLE)) && watch_forks()) {
        // We cannot wake this reader, so the ring must last until it next looks.
        size = sizeof(struct region) + 4 * (region_size() - sizeof(struct region));
        if (fields[PRELOAD_KINDS] & PYRO_HEAP)
            patch_install(optional_heap_hooks);
        if (fields[PRELOAD_KINDS] & PYRO_LOCK)
            patch_install(optional_lock_hooks);
        start();
    }
    errno = saved_errno;
}

__attribute__((destructor)) static void end(void)
{
    // Inside the profiler, as when a handler interrupts a hook, this thread may hold our lock.
    if (profiled_pid == SYSTEM(getpid) && !profiler_depth)
        probe_flush();
}

// Forked children mostly end this way, and it runs no destructor.
__attribute__((visibility("default"))) void _exit(int status)
{
    end();
    for (;;)
        SYSTEM(exit_group, status);
}
