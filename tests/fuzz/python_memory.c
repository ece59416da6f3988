// Reading threads, frames, names and lines from a Python whose memory holds anything.
//
// The first byte picks the version. The input is then a table of lines, the offsets that a runtime
// publishes, and memory: each pair of bytes makes a word, which is most often a pointer to another.
#include <sys/mman.h>

#include "runtime/python/lines.h"
#include "runtime/python/objects.h"
#include "runtime/python/rows.h"
#include "runtime/stack.h"

enum {
    BASE = 0x20000000,
    WORDS = 512
};

static uint64_t word_of(uint8_t kind, uint8_t number)
{
    static const uint32_t flags[] = {PYTHON_IS_STRING | PYTHON_IS_BYTES, PYTHON_IS_DICT, 1 << 4,
                                     PYTHON_IS_TYPE | PYTHON_IS_HEAP_TYPE, UINT32_MAX};
    if (kind < 64)
        return (uint64_t)number << kind;
    return kind < 96 ? flags[number % ARRAY_LEN(flags)] : BASE + number * 8U;
}

static void read_everything(struct runtime *runtime)
{
    AUTO(vec_deinit) runtime_threads threads = {0};
    AUTO(runtime_stack_deinit) struct runtime_stack stack = {0};
    struct named_frame named;
    python_language.list_threads(runtime, true, &threads);
    python_language.validate(runtime);
    if (runtime_read_stack(runtime, BASE, &stack))
        vec_each (frame, &stack.frames)
            runtime_name(runtime, frame, &named);

    // The ways to these are long, so they are also asked directly.
    AUTO(buf_deinit) struct buf text = {0};
    python_read_string(runtime, BASE, &text);
    python_read_bytes(runtime, BASE, &text);
    python_attribute(runtime, BASE + 64, &(struct python_key){"a"});
    if (runtime->own)
        python_find_method(runtime, BASE, BASE + 8, BASE + 16, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t *memory;
    if (!memory)
        memory = mmap((void *)BASE, WORDS * sizeof *memory, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    const struct python_row *row = size ? python_find_row(*data % 32, *data & 32) : NULL;
    if (!row)
        return 0;

    AUTO(arena_deinit) struct arena arena = {0};
    const struct python_lines *lines =
        python_lines_decode(reader_of(data + 1, size - 1), row->minor, 1, &arena);
    if (lines)
        python_lines_find(lines, size);

    struct python_published table = {.cookie = {row->published.modules != 0}};
    for (size_t i = 0; i < ARRAY_LEN(table.offsets) && i < size; i++)
        table.offsets[i] = data[size - 1 - i];
    for (size_t i = 0; i < WORDS; i++)
        memory[i] = 2 * i + 2 < size ? word_of(data[2 * i + 1], data[2 * i + 2]) : 0;
    struct python_engine own;
    struct engine engine = {.language = &python_language, .own = &own, .references = 1};
    AUTO(runtime_release) struct runtime *runtime = NULL;
    if (python_settle_layout(row, &table, &own))
        pyro_error_destroy(runtime_create(&engine, getpid(), BASE, NULL, &runtime));
    if (runtime)
        read_everything(runtime);
    return 0;
}
