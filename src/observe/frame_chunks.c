#include "observe/frame_chunks.h"

#include <string.h>

// A CPU sends one stack at a time. More than that are left over from samples that were lost.
enum {
    MAX_PENDING = 512
};

static struct pending_frames *find(struct frame_chunks *chunks, uint32_t tid)
{
    vec_each (stack, &chunks->stacks)
        if (stack->tid == tid)
            return stack;
    return NULL;
}

static struct pending_frames *find_room(struct frame_chunks *chunks)
{
    struct pending_frames *stack = find(chunks, 0);
    if (stack)
        return stack;
    if (chunks->stacks.len == MAX_PENDING)
        return &chunks->stacks.items[chunks->next_victim++ % MAX_PENDING];
    return vec_push(&chunks->stacks, (struct pending_frames){0}) ? find(chunks, 0) : NULL;
}

void frame_chunks_add(struct frame_chunks *chunks, const struct bpf_frame_chunk *chunk)
{
    struct pending_frames *stack = find(chunks, chunk->tid) ?: find_room(chunks);
    if (!stack)
        return;
    if (!chunk->first || stack->tid != chunk->tid)
        stack->frames.len = 0;
    stack->tid = chunk->tid;
    if (stack->frames.len != chunk->first || !vec_reserve(&stack->frames, chunk->count)) {
        stack->tid = 0;
        return;
    }
    memcpy(stack->frames.items + stack->frames.len, chunk->frames,
           chunk->count * sizeof *chunk->frames);
    stack->frames.len += chunk->count;
}

struct interpreted_stack frame_chunks_take(struct frame_chunks *chunks, uint32_t tid,
                                           const struct bpf_walked *walked)
{
    struct interpreted_stack taken = {
        .thread = walked->thread, .ending = walked->ending, .holds_lock = walked->holds_lock};
    if (!walked->depth)
        return taken;
    struct pending_frames *stack = find(chunks, tid);
    if (stack && stack->frames.len == walked->depth) {
        taken.frames = stack->frames.items;
        taken.depth = stack->frames.len;
    } else {
        taken.ending = WALK_BROKEN;
    }
    if (stack)
        stack->tid = 0;
    return taken;
}

void frame_chunks_deinit(struct frame_chunks *chunks)
{
    vec_each (stack, &chunks->stacks)
        vec_deinit(&stack->frames);
    vec_deinit(&chunks->stacks);
}
