#include "symbol/locations.h"

#include "profile/frames.h"
#include "symbol/module_parts.h"

enum {
    ENTRY_STUB_SIZE = 24 // of musl's _start, which has no CFI to tell
};

uint64_t function_start_in_module(struct module *module, uint64_t elf_vaddr)
{
    uint64_t start, end;
    return module_find_cfi_function(module, elf_vaddr, &start, &end) ? start : 0;
}

static void invent_name(struct module *module, uint64_t elf_vaddr, struct buf *name)
{
    uint64_t start = function_start_in_module(module, elf_vaddr), entry = module_entry(module);
    bool is_entry = start ? start == entry : elf_vaddr - entry < ENTRY_STUB_SIZE;
    if (is_entry && entry && elf_is_program(module_elf(module)))
        buf_puts(name, "_start");
    else
        frame_name_unnamed(name, module_path(module),
                           start ? start : module_guess_function_start(module, elf_vaddr));
}

uint32_t mapping_in_module(struct pyro_profile *profile, const struct module *module,
                           uint64_t elf_vaddr)
{
    struct mapping mapping = {.limit = UINT64_MAX};
    const struct module_segment *segment = module_segment_at(module, elf_vaddr);
    if (segment)
        mapping = (struct mapping){segment->elf_vaddr, segment->elf_vaddr + segment->size,
                                   segment->file_offset};
    mapping.file = profile_add_repaired(profile, module_path(module));
    mapping.build_id = profile_add_string(profile, module_build_id(module));
    return profile_add_mapping(profile, mapping);
}

uint32_t location_in_module(struct pyro_profile *profile, struct module *module, uint64_t elf_vaddr,
                            struct source_frames *frames)
{
    if (!frames->count)
        frames->items[frames->count++] = (struct source_frame){"", "", ""};
    AUTO(buf_deinit) struct buf name = {0};
    if (!*frames->items[0].name) {
        invent_name(module, elf_vaddr, &name);
        frames->items[0].name = buf_str(&name);
        profile->failed |= name.failed;
    }
    return location_of_frames(profile, mapping_in_module(profile, module, elf_vaddr), elf_vaddr,
                              frames);
}
