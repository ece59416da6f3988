// Reading threads, frames, names and lines from a Ruby whose memory holds anything.
//
// The first byte picks the version. Each pair of bytes after it makes one word of memory, in a way
// that favours pointers to other words and values that Ruby uses.
#include <sys/mman.h>

#include "runtime/language.h"
#include "runtime/ruby/objects.h"
#include "runtime/stack.h"

enum {
    BASE = 0x10000000,
    WORDS = 512
};

static uint64_t word_of(uint8_t kind, uint8_t number)
{
    static const uint64_t flags[] = {
        MRI_CLASS,        MRI_MODULE,       MRI_STRING,      MRI_ARRAY,
        MRI_ISEQ,         MRI_METHOD_ENTRY, MRI_FRAME_TOP,   MRI_SPECIAL_VARIABLES,
        MRI_FRAME_METHOD, MRI_FRAME_RESCUE, MRI_FRAME_DUMMY, MRI_FRAME_C_METHOD,
    };
    switch (kind % 8) {
    case 0:
        return number;
    case 1:
        return (uint64_t)number << 32 | kind / 8;
    case 2:
        return flags[number % ARRAY_LEN(flags)] | (uint64_t)(kind / 8) << 12;
    case 3:
        return flags[number % ARRAY_LEN(flags)] | (kind / 8 * 2U);
    case 4:
        return -(uint64_t)number << kind / 8;
    default:
        return BASE + number * 8U;
    }
}

static void name(struct runtime *runtime, const struct runtime_frame *frame)
{
    struct named_frame named;
    if (runtime_name(runtime, frame, &named) && !named.name)
        abort();
}

// A walk rarely leads to code that makes sense, so code is also named without one.
static void name_code_at(struct runtime *runtime, uint64_t iseq, uint64_t entry)
{
    struct mri_body body;
    struct mri_method method;
    remote_read(runtime->memory,
                remote_word(runtime->memory, iseq + offsetof(struct mri_iseq, body)), &body,
                sizeof body);
    remote_read(runtime->memory, entry, &method, sizeof method);
    name(runtime, &(struct runtime_frame){iseq, 0, body.instructions + 8, ruby_code_check(&body)});
    name(runtime,
         &(struct runtime_frame){0, entry, 0, ruby_method_check(&method), RUBY_FRAME_IS_METHOD});
}

static void read_everything(struct runtime *runtime)
{
    AUTO(vec_deinit) runtime_threads threads = {0};
    AUTO(runtime_stack_deinit) struct runtime_stack stack = {0};
    ruby_language.list_threads(runtime, true, &threads);
    if (runtime_read_stack(runtime, BASE, &stack))
        vec_each (frame, &stack.frames)
            name(runtime, frame);
    name_code_at(runtime, BASE + 64, BASE + 128);
    ruby_language.validate(runtime);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t *memory;
    if (!memory)
        memory = mmap((void *)BASE, WORDS * sizeof *memory, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    if (!size)
        return 0;
    for (size_t i = 0; i < WORDS; i++)
        memory[i] = 2 * i + 2 < size ? word_of(data[2 * i + 1], data[2 * i + 2]) : 0;

    const struct ruby_layout *oldest = ruby_layout_oldest();
    struct ruby_engine own = {.layout = oldest + *data % (ruby_layout_newest() - oldest + 1),
                              .data = {8, 32},
                              .vm_pointer = 8,
                              .started = 8};
    struct engine engine = {.language = &ruby_language, .own = &own, .references = 1};
    AUTO(runtime_release) struct runtime *runtime = NULL;
    pyro_error_destroy(runtime_create(&engine, getpid(), BASE, NULL, &runtime));
    struct ruby_process *process = runtime ? runtime->own = calloc(1, sizeof *process) : NULL;
    if (process) {
        process->symbols = BASE + 16;
        read_everything(runtime);
    }
    return 0;
}
