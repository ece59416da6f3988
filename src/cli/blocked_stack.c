#include "cli/blocked_stack.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "unwind/cursor.h"

enum {
    PAGE = 4096,
    MAX_COPY = 1 << 20,
    MAX_DEPTH = 8192,
    MAX_ATTEMPTS = 8
};

#define NAMING_TIME_NS (5 * NS_PER_SEC)

typedef VEC(struct code_address) code_addresses;

void blocked_stacks_deinit(struct blocked_stacks *stacks)
{
    symbolizer_destroy(stacks->symbolizer);
    process_unmap_all(&stacks->process);
    binary_cache_deinit(&stacks->binaries);
}

static void add_region(void *context, const struct mapped_region *region)
{
    struct blocked_stacks *stacks = context;
    process_map(&stacks->process, &stacks->binaries, stacks->memory->through, region);
}

static struct pyro_error *prepare(struct blocked_stacks *stacks)
{
    TRY(procfs_regions(stacks->memory->through, add_region, stacks));
    return symbolizer_create(&(struct symbolizer_options){.log = stacks->binaries.log},
                             &stacks->symbolizer);
}

// Gives the line of the thread's system call, and then a line that changes whenever it has run.
static void read_wait(pid_t pid, pid_t tid, struct buf *out)
{
    static const char *const files[] = {"syscall", "schedstat"};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, files[i]);
        AUTO(error_release) struct pyro_error *error = file_read(path, PAGE, out);
        if (error)
            return;
    }
}

// The line ends with sp and pc, unless it is "running".
static bool start_cursor(const char *wait, struct unwind_cursor *cursor)
{
    *cursor = (struct unwind_cursor){.known = UINT32_C(1) << DWARF_REG_SP, .interrupted = true};
    for (char *at = (char *)wait + strcspn(wait, " \n"); !strncmp(at, " 0x", 3);) {
        cursor->regs[DWARF_REG_SP] = cursor->pc;
        cursor->pc = strtoull(at, &at, 16);
    }
    return cursor->pc && cursor->regs[DWARF_REG_SP];
}

// Where a stack ends is not known, so this goes on to the first gap.
static struct stack_view copy_stack(struct remote *memory, uint64_t sp, uint8_t *room)
{
    struct stack_view view = {sp & -(uint64_t)PAGE, room};
    while (view.len < MAX_COPY &&
           remote_read(memory, view.runtime_addr + view.len, room + view.len, PAGE))
        view.len += PAGE;
    return view;
}

static bool capture(struct remote *memory, pid_t tid, uint8_t *room, struct unwind_cursor *cursor)
{
    for (int i = 0; i < MAX_ATTEMPTS; i++) {
        AUTO(buf_deinit) struct buf before = {0};
        AUTO(buf_deinit) struct buf after = {0};
        read_wait(memory->pid, tid, &before);
        if (!start_cursor(buf_str(&before), cursor))
            continue;
        cursor->views[0] = copy_stack(memory, cursor->regs[DWARF_REG_SP], room);
        read_wait(memory->pid, tid, &after);
        if (!strcmp(buf_str(&before), buf_str(&after)))
            return true;
    }
    return false;
}

// Returns whether it reached the root.
static bool unwind(const struct process *process, struct unwind_cursor *cursor, code_addresses *out)
{
    enum unwind_result result = UNWIND_STEPPED;
    while (result == UNWIND_STEPPED && out->len < MAX_DEPTH) {
        const struct code_region *region = process_find(process, cursor->pc);
        if (!region || !region->binary || !region->binary->module)
            return false;
        const struct site *site =
            binary_site(region->binary, cursor->pc - region->bias, cursor->interrupted);
        if (!site || !vec_push(out, (struct code_address){region->binary->module, site->address}))
            return false;
        result = unwind_step(cursor, &site->rule);
    }
    return result == UNWIND_ROOT;
}

struct pyro_error *blocked_stack_read(struct blocked_stacks *stacks, pid_t tid,
                                      struct pyro_profile *profile, uint32_t *stack)
{
    *stack = 0;
    AUTO_FREE uint8_t *room = malloc(MAX_COPY);
    struct unwind_cursor cursor;
    if (!room)
        return error_no_memory();
    if (!capture(stacks->memory, tid, room, &cursor))
        return NULL;
    if (!stacks->symbolizer)
        TRY(prepare(stacks));

    AUTO(vec_deinit) code_addresses addresses = {0};
    bool is_whole = unwind(&stacks->process, &cursor, &addresses);
    AUTO_FREE uint32_t *locations = calloc(addresses.len + 1, sizeof *locations);
    if (!locations)
        return error_no_memory();
    // One at a time, since the symbolizer takes distinct addresses and recursion repeats them.
    int64_t deadline_ns = clock_monotonic_ns() + NAMING_TIME_NS;
    for (size_t i = 0; i < addresses.len; i++)
        TRY(symbolizer_locate(stacks->symbolizer, &addresses.items[i], 1, deadline_ns, profile,
                              &locations[i]));
    if (!is_whole)
        locations[addresses.len] =
            profile_add_named_location(profile, FRAME_TRUNCATED, strlen(FRAME_TRUNCATED));
    *stack = profile_add_stack(profile, locations, addresses.len + !is_whole);
    return profile_error(profile);
}
