#include "symbol/function_starts.h"

#include "base/sorted.h"
#include "symbol/module_parts.h"
#include "unwind/instruction.h"

enum {
    MAX_INSTRUCTIONS = 2 << 20,
    CHUNK_SIZE = 4096,
};

struct jump {
    uint64_t start, end; // the lower and the higher of its own address and its target
};

struct sweep {
    struct module *module;
    place_list certain;    // called, or beside code that has CFI
    place_list after_ends; // not reached from the instruction before
    VEC(struct jump) jumps;
    size_t instructions;
    bool failed;

    uint64_t chunk_start;
    size_t chunk_len;
    uint8_t chunk[CHUNK_SIZE];
};

static void sweep_deinit(struct sweep *sweep)
{
    vec_deinit(&sweep->certain);
    vec_deinit(&sweep->after_ends);
    vec_deinit(&sweep->jumps);
}

static void note(struct sweep *sweep, place_list *list, uint64_t elf_vaddr)
{
    sweep->failed |= !vec_push(list, (struct code_place){elf_vaddr});
}

// Bytes that are no instruction count as a trap.
static struct instruction decode(struct sweep *sweep, uint64_t at, uint64_t end)
{
    uint64_t chunk_end = sweep->chunk_start + sweep->chunk_len;
    if (at < sweep->chunk_start || at >= chunk_end ||
        (chunk_end - at < INSTRUCTION_MAX_LEN && chunk_end < end)) {
        sweep->chunk_start = at;
        sweep->chunk_len = MIN(end - at, CHUNK_SIZE);
        sweep->failed |= !module_read_code(sweep->module, at, sweep->chunk, sweep->chunk_len);
    }
    size_t into = at - sweep->chunk_start;
    struct instruction instruction;
    if (sweep->failed ||
        !instruction_decode(sweep->chunk + into, sweep->chunk_len - into, &instruction))
        return (struct instruction){.len = ARCH_CALL_PUSHES ? 1 : 4, .flow = FLOW_STOP};
    return instruction;
}

static void note_target(struct sweep *sweep, uint64_t at, const struct instruction *instruction)
{
    uint64_t target = at + (uint64_t)instruction->target;
    if (instruction->flow == FLOW_CALL && instruction->target)
        note(sweep, &sweep->certain, target);
    else if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP)
        sweep->failed |= !vec_push(&sweep->jumps, (struct jump){MIN(at, target), MAX(at, target)});
}

static void sweep_segment(struct sweep *sweep, uint64_t at, uint64_t end)
{
    bool has_ended = true;
    enum flow previous = FLOW_STOP;
    while (at < end && !sweep->failed) {
        uint64_t cfi_start, cfi_end;
        sweep->failed |= ++sweep->instructions > MAX_INSTRUCTIONS;
        if (has_ended && module_find_cfi_function(sweep->module, at, &cfi_start, &cfi_end)) {
            note(sweep, &sweep->certain, at = cfi_end);
            continue;
        }
        struct instruction instruction = decode(sweep, at, end);
        enum flow flow = instruction.flow;
        bool is_filler = flow == FLOW_PADDING || (flow == FLOW_STOP && has_ended);
        if (is_filler) {
            has_ended |= previous == FLOW_CALL; // one that never returns
        } else {
            if (has_ended)
                note(sweep, &sweep->after_ends, at);
            has_ended = flow != FLOW_NEXT && flow != FLOW_CALL && flow != FLOW_BRANCH;
        }
        note_target(sweep, at, &instruction);
        previous = flow;
        at += instruction.len;
    }
}

// Places and jumps both begin with their address.
static int compare_starts(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

// What a jump passes over or lands on is inside its function, unless it is a tail call: one that
// passes the certain start of another.
static bool add_unspanned(const struct sweep *sweep, place_list *out)
{
    size_t next_jump = 0;
    uint64_t spanned_to = 0;
    vec_each (place, &sweep->after_ends) {
        for (; next_jump < sweep->jumps.len; next_jump++) {
            const struct jump *jump = &sweep->jumps.items[next_jump];
            if (jump->start >= place->start)
                break;
            if (count_starting_by(&sweep->certain, jump->start) ==
                count_starting_by(&sweep->certain, jump->end))
                spanned_to = MAX(spanned_to, jump->end);
        }
        if (place->start > spanned_to && !vec_push(out, *place))
            return false;
    }
    return true;
}

void function_starts_find(struct module *module, place_list *out)
{
    AUTO(sweep_deinit) struct sweep sweep = {module};
    elf_each_segment (header, module_elf(module)) {
        const struct module_segment *segment =
            header->p_type == PT_LOAD ? module_segment_at(module, header->p_vaddr) : NULL;
        if (segment)
            sweep_segment(&sweep, segment->elf_vaddr, segment->elf_vaddr + segment->size);
    }
    vec_sort(&sweep.certain, compare_starts);
    vec_sort(&sweep.after_ends, compare_starts);
    vec_sort(&sweep.jumps, compare_starts);
    sweep.failed = sweep.failed || !add_unspanned(&sweep, out);
    for (size_t i = 0; i < sweep.certain.len && !sweep.failed; i++)
        if (!i || sweep.certain.items[i].start != sweep.certain.items[i - 1].start)
            note(&sweep, out, sweep.certain.items[i].start);
    if (sweep.failed)
        vec_deinit(out);
    vec_sort(out, compare_starts);
}
