#include "runtime/ruby/loop.h"

#include <string.h>

// Not vm_exec_core, which the loop does not call while compiled code runs.
struct pyro_error *ruby_add_loop(struct engine *engine, const struct image *image)
{
    struct image_symbol loop = {.name = "rb_vm_exec"};
    image_find_symbols(image, &loop, 1);
    struct code_range range = {loop.elf_vaddr, loop.elf_vaddr + loop.size};
    return !loop.size || vec_push(&engine->loops, range) ? NULL : error_no_memory();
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
        "nt_start_func",
        "co_start",
        "fiber_entry",
        "rb_fiber_start",
    };
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (!strncmp(function, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}
