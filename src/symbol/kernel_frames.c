#include "symbol/kernel_frames.h"

#include "base/clock.h"
#include "base/file.h"
#include "symbol/demangle.h"
#include "symbol/locations.h"
#include "symbol/symbolizer.h"

enum {
    MAX_NOTES = 64 << 10
};

// Modules and BPF programs come and go.
static const int64_t STALE_NS = 60 * NS_PER_SEC;

bool kernel_frames_need_load(const struct kernel_frames *kernel, uint64_t runtime_addr)
{
    return !kernel->loaded_ns || (!kernel_symbols_in_text(&kernel->symbols, runtime_addr) &&
                                  clock_monotonic_ns() - kernel->loaded_ns > STALE_NS);
}

void kernel_frames_load(struct kernel_frames *kernel)
{
    kernel->loaded_ns = clock_monotonic_ns();
    if (!log_failure(kernel->log, LOG_LEVEL_DEBUG,
                     kernel_symbols_load(&kernel->symbols, "/proc/kallsyms")) &&
        !kernel->symbols.blocks.len)
        log_debug(kernel->log, "the kernel hides its addresses; run as root or with CAP_SYSLOG, "
                               "with kernel.kptr_restrict below 2, for its functions' names");
    AUTO(buf_deinit) struct buf notes = {0};
    if (!log_failure(kernel->log, LOG_LEVEL_DEBUG,
                     file_read("/sys/kernel/notes", MAX_NOTES, &notes)))
        build_id_from_notes(reader_of(notes.data, notes.len), kernel->build_id);
}

uint32_t kernel_frames_locate(struct kernel_frames *kernel, uint64_t runtime_addr,
                              struct pyro_profile *profile)
{
    const struct kernel_symbols *symbols = &kernel->symbols;
    AUTO(arena_deinit) struct arena strings = {0};
    struct source_frames frames;
    frames.count = 1;
    frames.items[0] = (struct source_frame){.name = FRAME_KERNEL, .system_name = "", .file = ""};
    char symbol[KERNEL_NAME_SIZE];
    bool is_named = kernel_symbols_find(symbols, runtime_addr, symbol);
    if (is_named)
        frame_set_symbol(&frames.items[0], symbol, &strings);

    // Modules lie near a known address, so their distance from the text would give its place away.
    bool in_text = is_named && kernel_symbols_in_text(symbols, runtime_addr);
    struct mapping mapping = {.limit = MAX(symbols->text_size, 1),
                              .file = profile_add_string(profile, MAPPING_KERNEL),
                              .build_id = profile_add_string(profile, kernel->build_id)};
    return location_of_frames(profile, profile_add_mapping(profile, mapping),
                              in_text ? runtime_addr - symbols->text_start : 0, &frames);
}

void kernel_frames_deinit(struct kernel_frames *kernel)
{
    kernel_symbols_deinit(&kernel->symbols);
}
