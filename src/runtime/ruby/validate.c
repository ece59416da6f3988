#include "runtime/ruby/validate.h"

#include <string.h>

#include "base/clock.h"
#include "runtime/ruby/objects.h"

enum {
    MAX_RACTOR_SIZE = 4096,
    FEWEST_IDS = 256,
    MOST_IDS = 1 << 28
};

// A VM that is forking or shutting down makes no sense either, but not for long.
static const int64_t PATIENCE_NS = 500 * NS_PER_MS;

/** Whether the variable at a runtime_addr, which begins with these three words, is the one. */
typedef bool is_wanted(struct runtime *runtime, uint64_t runtime_addr, const uint64_t *words);

static bool is_vm_pointer(struct runtime *runtime, uint64_t runtime_addr, const uint64_t *words)
{
    (void)runtime_addr;
    const struct ruby_walk_layout *at = &ruby_layout_of(runtime)->walk;
    uint64_t vm = words[0];
    if (vm < 4096 || vm % 8)
        return false;
    uint64_t thread = remote_word(runtime->memory, vm + at->vm_main_thread);
    return thread >= 4096 && remote_word(runtime->memory, thread + at->thread_vm) == vm &&
           remote_word(runtime->memory, remote_word(runtime->memory, thread + at->thread_context) +
                                            ruby_layout_of(runtime)->context_thread) == thread;
}

static bool is_symbols(struct runtime *runtime, uint64_t runtime_addr, const uint64_t *words)
{
    char name[3];
    return words[0] >= FEWEST_IDS && words[0] <= MOST_IDS && words[1] && words[2] &&
           ruby_read_id(runtime, runtime_addr, '+', name, sizeof name) && !strcmp(name, "+");
}

// Tries the variable at `*elf_vaddr`, then all others, outwards from `near`. Keeps what it finds.
static bool find_variable(struct runtime *runtime, is_wanted *test, uint64_t near,
                          uint64_t *elf_vaddr)
{
    uint64_t known[3];
    if (*elf_vaddr &&
        remote_read(runtime->memory, runtime->bias + *elf_vaddr, known, sizeof known) &&
        test(runtime, runtime->bias + *elf_vaddr, known))
        return true;

    struct code_range data = ((const struct ruby_engine *)runtime->engine->own)->data;
    size_t count = (data.end - data.start) / 8, centre = MIN((near - data.start) / 8, count);
    AUTO_FREE uint64_t *words = calloc(count + ARRAY_LEN(known), sizeof *words);
    if (!words || !remote_read(runtime->memory, runtime->bias + data.start, words, count * 8))
        return false;
    for (size_t step = 0; step < 2 * count; step++) {
        size_t i = step % 2 ? centre - 1 - step / 2 : centre + step / 2;
        if (i < count && test(runtime, runtime->bias + data.start + i * 8, words + i)) {
            *elf_vaddr = data.start + i * 8;
            return true;
        }
    }
    return false;
}

// A ractor holds locks and a scheduler, whose sizes depend on libc and on the patch release. The
// main ractor and its main thread come first in their lists, so their links show the offsets.
static bool measure_ractor(struct runtime *runtime, uint64_t vm, uint64_t thread,
                           struct ruby_walk_layout *at)
{
    uint64_t ractor = remote_word(runtime->memory, thread + ruby_layout_of(runtime)->thread_ractor);
    uint64_t link = remote_word(runtime->memory, vm + at->vm_ractors) - ractor;
    uint64_t threads = remote_word(runtime->memory, thread + 8) - ractor;
    at->ractor_link = (uint16_t)link;
    at->ractor_threads = (uint16_t)threads;
    return threads < link && link < MAX_RACTOR_SIZE;
}

// The main thread's outermost frame stays as it is. Its code is called <main>, unless it has none,
// as in a fiber or after a fork from another thread.
static bool fits_frames(struct runtime *runtime, uint64_t thread)
{
    const struct ruby_walk_layout *at = &ruby_layout_of(runtime)->walk;
    struct remote *memory = runtime->memory;
    struct mri_context context;
    struct mri_frame frame;
    remote_read(memory, remote_word(memory, thread + at->thread_context), &context, sizeof context);
    remote_read(memory, context.stack + context.stack_words * 8 - at->frame_size, &frame,
                sizeof frame);
    if ((remote_word(memory, frame.ep) & MRI_FRAME_KIND_MASK) != MRI_FRAME_DUMMY)
        return false;
    if (!frame.iseq)
        return true;

    char label[8];
    uint64_t body = remote_word(memory, frame.iseq + offsetof(struct mri_iseq, body));
    uint64_t string = remote_word(memory, body + offsetof(struct mri_body, label));
    return ruby_read_string(runtime, string, label, sizeof label) && !strcmp(label, "<main>");
}

static bool fits(struct runtime *runtime)
{
    struct ruby_engine *engine = runtime->engine->own;
    if (!find_variable(runtime, is_vm_pointer, engine->started, &engine->vm_pointer) ||
        !find_variable(runtime, is_symbols, engine->data.start, &engine->symbols))
        return false;

    struct ruby_plan plan = {runtime->bias + engine->vm_pointer, engine->layout->walk};
    uint64_t vm = remote_word(runtime->memory, plan.vm_pointer);
    uint64_t thread = remote_word(runtime->memory, vm + plan.at.vm_main_thread);
    if (!measure_ractor(runtime, vm, thread, &plan.at) || !fits_frames(runtime, thread))
        return false;
    runtime->plan.ruby = plan;
    ((struct ruby_process *)runtime->own)->symbols = runtime->bias + engine->symbols;
    return true;
}

void ruby_make_plan(struct runtime *runtime)
{
    const struct ruby_engine *engine = runtime->engine->own;
    runtime->plan.ruby.at = engine->layout->walk;
    runtime->plan.ruby.vm_pointer = engine->vm_pointer ? runtime->bias + engine->vm_pointer : 0;
}

enum fitness ruby_validate(struct runtime *runtime)
{
    const struct ruby_engine *engine = runtime->engine->own;
    if (!remote_word(runtime->memory, runtime->bias + engine->started))
        return FITNESS_UNKNOWN;
    if (!runtime->own && !(runtime->own = calloc(1, sizeof(struct ruby_process))))
        return FITNESS_UNKNOWN;
    if (fits(runtime))
        return FITNESS_GOOD;

    struct ruby_process *process = runtime->own;
    runtime->plan.ruby.vm_pointer = 0;
    if (!process->first_misfit_ns)
        process->first_misfit_ns = clock_monotonic_ns();
    return clock_monotonic_ns() - process->first_misfit_ns > PATIENCE_NS ? FITNESS_BAD
                                                                         : FITNESS_UNKNOWN;
}
