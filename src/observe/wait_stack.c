#include "observe/wait_stack.h"

#include <string.h>
#include <sys/uio.h>

#include "observe/pt_regs.h"

// Returns how much could be read, from the start.
static size_t read_some(pid_t tid, uint64_t runtime_addr, void *out, size_t len)
{
    struct iovec local = {out, len}, remote = {(void *)runtime_addr, len};
    ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    return got < 0 ? 0 : (size_t)got;
}

int stack_read(const struct stack_owner *owner, __u64 runtime_addr, void *out, __u32 len)
{
    if (read_some((pid_t)owner->tid, runtime_addr, out, len) == len)
        return 1;
    memset(out, 0, len);
    return 0;
}

static void copy_stacks(struct wait_stack_reader *reader, const struct bpf_sleeper *sleeper,
                        struct unwind_cursor *cursor)
{
    struct stack_plan plan = {sleeper->regs[PT_REGS_SP], sleeper->regs[PT_REGS_GO_G]};
    plan_stacks(&sleeper->owner, reader->stack_limit, &plan);
    const struct range ranges[] = {plan.own, plan.other};
    for (size_t i = 0; i < ARRAY_LEN(ranges); i++) {
        struct bpf_stack_copy pages = pages_of(ranges[i], reader->stack_limit);
        if (!pages.len || !vec_reserve(&reader->copies[i], pages.len))
            continue;
        uint8_t *copy = reader->copies[i].items;
        size_t len = read_some((pid_t)sleeper->owner.tid, pages.runtime_addr, copy, pages.len);
        cursor->views[i] = (struct stack_view){pages.runtime_addr, copy, len};
    }
    // A stack that may not be read is shown as truncated. Without a view there would be none.
    if (!cursor->views[0].len)
        cursor->views[0] = (struct stack_view){.data = (const uint8_t *)"", .len = 1};
}

void wait_stack_read(struct wait_stack_reader *reader, const struct bpf_sleeper *sleeper,
                     struct raw_sample *sample)
{
    sample->kernel_frames = (const uint64_t *)sleeper->kernel.frames;
    sample->kernel_depth = sleeper->kernel.depth;
    cursor_of_pt_regs(sleeper->regs, &sample->cursor);
    copy_stacks(reader, sleeper, &sample->cursor);
}

void wait_stack_reader_deinit(struct wait_stack_reader *reader)
{
    for (size_t i = 0; i < ARRAY_LEN(reader->copies); i++)
        vec_deinit(&reader->copies[i]);
}
