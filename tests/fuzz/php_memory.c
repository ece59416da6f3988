// Reading frames, names and lines from a PHP whose memory holds anything.
//
// The first byte picks the version. Each pair of bytes after it makes a word of memory, which is
// most often a pointer to another. The end of the input also stands for the texts that BPF kept.
#include <string.h>
#include <sys/mman.h>

#include "base/utf8.h"
#include "runtime/language.h"
#include "runtime/php/engine.h"
#include "runtime/stack.h"

enum {
    BASE = 0x20000000,
    WORDS = 512
};

static const struct php_layout layouts[] = {
#include "runtime/php/layouts.inc"
};

static uint64_t word_of(uint8_t kind, uint8_t number)
{
    if (kind < 64)
        return (uint64_t)number << kind;
    return kind < 96 ? UINT64_MAX - number : BASE + number * 8U;
}

static void check_names(const struct named_frame *named)
{
    if (!utf8_valid(named->name, strlen(named->name)) ||
        !utf8_valid(named->file, strlen(named->file)))
        abort();
}

static void name_frame(struct runtime *runtime, const struct runtime_frame *frame)
{
    struct named_frame named;
    if (runtime_name(runtime, frame, &named))
        check_names(&named);
}

static void read_stack(struct runtime *runtime)
{
    AUTO(runtime_stack_deinit) struct runtime_stack stack = {0};
    php_language.validate(runtime);
    if (runtime_read_stack(runtime, BASE, &stack))
        vec_each (frame, &stack.frames)
            name_frame(runtime, frame);
}

// Only BPF makes these frames: one whose pages were not resident, and one whose code is gone.
static void name_as_for_bpf(struct runtime *runtime, const uint64_t *memory, const uint8_t *data,
                            size_t size)
{
    struct runtime_frame frame = {memory[0], memory[1], .flags = PHP_UNREAD << PHP_KIND_SHIFT};
    name_frame(runtime, &frame);

    struct kept_texts kept = {0};
    size_t len = MIN(size, sizeof kept);
    memcpy(&kept, data + size - len, len);
    frame = (struct runtime_frame){.position = memory[2], .flags = (uint32_t)memory[3]};
    AUTO(arena_deinit) struct arena arena = {0};
    struct named_frame named;
    if (php_language.name_kept(&frame, &kept, &arena, &named))
        check_names(&named);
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
    struct php_engine own = {.layout = &layouts[*data % ARRAY_LEN(layouts)]};
    struct engine engine = {.language = &php_language, .own = &own, .references = 1};
    AUTO(runtime_release) struct runtime *runtime = NULL;
    pyro_error_destroy(runtime_create(&engine, getpid(), BASE, NULL, &runtime));
    if (runtime) {
        read_stack(runtime);
        name_as_for_bpf(runtime, memory, data, size);
    }
    return 0;
}
