#include "inproc/probe/code_map.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "inproc/probe/system.h"

enum {
    MAX_PERMANENT = 512,
    MAX_RECENT = 256,
    // Searching may take one part in so many of the time, and far less if it finds nothing.
    FOUND_COST = 10,
    MISSED_COST = 200,
};
#define SEARCH_CREDIT_NS (500 * NS_PER_MS)
#define GENERATED_CODE_LIFE_NS NS_PER_SEC

// The first pages of the binaries that can never be unloaded.
static uint64_t permanent_headers[MAX_PERMANENT];
static size_t permanent_header_count;

static struct placement permanent[MAX_PERMANENT];
static atomic_size_t permanent_count;

// Entries here are replaced while others read them. A mix of two is harmless, since every use of an
// image is checked against memory first.
static struct recent {
    _Atomic uint64_t start, end, bias;
    struct image *_Atomic image;
    _Atomic int64_t expiry_ns;
} recent[MAX_RECENT];
static atomic_size_t recent_count;

static atomic_bool has_dotnet;

// Whoever finds this set goes without, and never waits. It guards what follows.
static atomic_bool is_searching;
static _Atomic int64_t next_search_ns;
static size_t next_replaced;
static char text[8192];

// The loader lists modules in the order that it loaded them, and it has listed itself, the vdso and
// the C library before the program could call dlopen. So all up to the last of those is permanent.
static int note_module(struct dl_phdr_info *module, size_t size, void *listed_count)
{
    (void)size;
    size_t *listed = listed_count;
    const ElfW(Phdr) *first = module->dlpi_phdr, *end = first + module->dlpi_phnum;
    while (first < end && first->p_type != PT_LOAD)
        first++;
    if (first == end || *listed == MAX_PERMANENT)
        return 0;
    uint64_t header = module->dlpi_addr + first->p_vaddr - first->p_offset;
    permanent_headers[(*listed)++] = header;
    if (*listed == 1 || header == getauxval(AT_BASE) || header == getauxval(AT_SYSINFO_EHDR))
        permanent_header_count = *listed;
    return 0;
}

void code_map_init(void)
{
    dl_iterate_phdr(note_module, &(size_t){0});
}

void code_map_after_fork(void)
{
    is_searching = false;
    images_forget_announcements();
}

SIGNAL_SAFE static bool is_permanent(uint64_t header_addr)
{
    for (size_t i = 0; i < permanent_header_count; i++)
        if (permanent_headers[i] == header_addr)
            return true;
    return false;
}

SIGNAL_SAFE static void remember(const struct placement *placement, bool for_good)
{
    if (for_good && permanent_count < MAX_PERMANENT) {
        permanent[permanent_count] = *placement;
        permanent_count++;
        return;
    }
    struct recent *entry = NULL;
    for (struct recent *old = recent; old < recent + recent_count; old++) {
        if (old->start < placement->end && placement->start < old->end)
            old->end = 0;
        entry = old->end ? entry : old;
    }
    if (!entry)
        entry = &recent[recent_count < MAX_RECENT ? recent_count++ : next_replaced++ % MAX_RECENT];
    entry->end = 0;
    entry->start = placement->start;
    entry->bias = placement->bias;
    entry->image = placement->image;
    entry->expiry_ns = system_time_ns(CLOCK_MONOTONIC_COARSE) + GENERATED_CODE_LIFE_NS;
    entry->end = placement->end;
}

struct lines {
    int fd;
    size_t at, len;
};

// Returns the next line in `text`, or NULL.
SIGNAL_SAFE static char *next_line(struct lines *lines)
{
    for (;;) {
        char *line = text + lines->at, *end = memchr(line, '\n', lines->len - lines->at);
        if (end) {
            *end = '\0';
            lines->at = (size_t)(end + 1 - text);
            return line;
        }
        lines->len -= lines->at;
        lines->at = 0;
        memmove(text, line, lines->len);
        long got = SYSTEM(read, lines->fd, text + lines->len, sizeof text - lines->len);
        if (got <= 0)
            return NULL;
        lines->len += (size_t)got;
    }
}

SIGNAL_SAFE static bool is_of_dotnet(const char *path)
{
    static const char library[] = "/libcoreclr.so";
    size_t len = strlen(path), tail = MIN(len, sizeof library - 1);
    return !strcmp(path + len - tail, library) || !strcmp(path, "/memfd:doublemapper (deleted)");
}

SIGNAL_SAFE static bool search_lines(struct lines *lines, uint64_t runtime_addr,
                                     struct placement *out)
{
    struct mapped_region region, file_start = {0};
    for (const char *line; (line = next_line(lines));) {
        bool is_executable = maps_line_parse(line, &region);
        // Some linkers map the first page twice, side by side. The first of them is the header.
        bool goes_on = region.inode == file_start.inode && region.start == file_start.end;
        if (!region.file_offset && (region.inode ? !goes_on : is_executable))
            file_start = region;
        if (runtime_addr >= region.end)
            continue;
        if (runtime_addr < region.start || !is_executable)
            return false;
        *out = (struct placement){region.start, region.end};
        if (is_of_dotnet(region.path))
            has_dotnet = true;
        bool for_good = is_permanent(file_start.start);
        if (region.inode == file_start.inode && (region.inode || !strcmp(region.path, "[vdso]")))
            out->image = image_load(&region, file_start.start, for_good, &out->bias);
        remember(out, for_good && out->image);
        return true;
    }
    return false;
}

SIGNAL_SAFE static bool search(uint64_t runtime_addr, struct placement *out)
{
    if (atomic_exchange_explicit(&is_searching, true, memory_order_acquire))
        return false;
    int64_t start_ns = system_time_ns(CLOCK_MONOTONIC);
    struct lines lines = {start_ns < next_search_ns ? -1 : system_open("/proc/thread-self/maps")};
    bool found = false;
    if (lines.fd >= 0) {
        int64_t cpu_ns = system_cpu_ns(CLOCK_THREAD_CPUTIME_ID);
        found = search_lines(&lines, runtime_addr, out);
        system_close_proc(lines.fd);
        cpu_ns = system_cpu_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
        next_search_ns = MAX(next_search_ns, start_ns - SEARCH_CREDIT_NS) +
                         cpu_ns * (found ? FOUND_COST : MISSED_COST);
    }
    atomic_store_explicit(&is_searching, false, memory_order_release);
    return found;
}

// A library may have taken its place, so we look again now and then, but only when we can.
SIGNAL_SAFE static bool is_still_generated(const struct recent *entry)
{
    int64_t now_ns = system_time_ns(CLOCK_MONOTONIC_COARSE);
    return now_ns < entry->expiry_ns || is_searching || now_ns < next_search_ns;
}

SIGNAL_SAFE static bool find_known(uint64_t runtime_addr, struct placement *out)
{
    for (size_t i = 0, count = permanent_count; i < count; i++) {
        if (runtime_addr >= permanent[i].start && runtime_addr < permanent[i].end) {
            *out = permanent[i];
            return true;
        }
    }
    for (const struct recent *entry = recent, *end = recent + recent_count; entry < end; entry++) {
        *out = (struct placement){entry->start, entry->end, entry->bias, entry->image};
        if (runtime_addr >= out->start && runtime_addr < out->end)
            return out->image ? image_is_at(out->image, out->bias) : is_still_generated(entry);
    }
    return false;
}

SIGNAL_SAFE bool code_map_has_dotnet(void)
{
    return has_dotnet;
}

SIGNAL_SAFE bool code_map_find(uint64_t runtime_addr, struct placement *out)
{
    // What a lost walk takes for an address is often a small number, which is not worth a search.
    if (!find_known(runtime_addr, out) &&
        (runtime_addr < 0x10000 || runtime_addr >> 48 || !search(runtime_addr, out)))
        return false;
    if (out->image)
        image_announce(out->image);
    return true;
}
