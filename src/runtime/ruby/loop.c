#include "runtime/ruby/loop.h"

#include <string.h>

#include "runtime/loop_parts.h"
#include "unwind/instruction.h"

enum {
    MAX_CALLER_SIZE = 2048
};

// Returns what a function calls last before it returns, or jumps to instead. 0 if that is unclear.
static uint64_t last_callee(const struct image *image, const char *function)
{
    struct image_symbol caller;
    uint8_t code[MAX_CALLER_SIZE];
    if (!image_find_export(image, function, &caller) || caller.size > sizeof code ||
        !elf_read_vaddr(image->elf, caller.elf_vaddr, code, caller.size))
        return 0;
    uint64_t callee = 0;
    struct instruction instruction;
    for (size_t at = 0; at < caller.size; at += instruction.len) {
        if (!instruction_decode(code + at, caller.size - at, &instruction))
            break;
        uint64_t target = caller.elf_vaddr + at + (uint64_t)instruction.target;
        if (instruction.flow == FLOW_CALL)
            callee = instruction.target ? target : 0;
        if (instruction.flow == FLOW_JUMP && target - caller.elf_vaddr >= caller.size)
            return target;
        if (instruction.flow == FLOW_RETURN)
            return callee;
    }
    return 0;
}

// The loop is not vm_exec_core, which is not called while compiled code runs. From 3.3 it is not
// exported, but two functions that end by calling it are.
struct pyro_error *ruby_add_loop(struct engine *engine, const struct image *image)
{
    TRY(engine_add_loop(engine, image, "rb_vm_exec"));
    if (engine->loops.len)
        return NULL;
    uint64_t loop = last_callee(image, "rb_iseq_eval");
    bool is_sure = loop && loop == last_callee(image, "rb_iseq_eval_main");
    return is_sure ? engine_add_loop_at(engine, image, loop) : NULL;
}

bool ruby_is_plumbing(const char *function)
{
    static const char *const prefixes[] = {
        "vm_",
        "rb_vm_",
        "invoke_",
        "call_cfunc_",
        "ractor_safe_call_cfunc_",
        "rb_yield",
        "rb_funcall",
        "rb_check_funcall",
        "rb_call0",
        "rb_block_call",
        "rb_iterate",
        "rb_proc_call",
        "rb_iseq_eval",
        "rb_ensure",
        "rb_ec_ensure",
        "rb_protect",
        "rb_rescue",
        "rb_vrescue",
        "rb_ec_exec_node",
        "ruby_run_node",
        "jit_exec",
        "thread_do_start",
        "thread_start_func_",
        "call_thread_start_func_",
        "nt_start",
        "co_start",
        "fiber_entry",
        "rb_fiber_start",
    };
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (!strncmp(function, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}
