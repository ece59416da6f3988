#include "symbol/code_segments.h"

bool elf_is_debug_file(const struct elf_file *elf)
{
    elf_each_section (section, elf)
        if ((section->sh_flags & SHF_EXECINSTR) && section->sh_size)
            return section->sh_type == SHT_NOBITS;
    return false;
}

// objcopy gives a debug file's segments new offsets, but leaves their addresses, sizes and
// alignments. Linkers put each at the first offset that is congruent to its address.
static uint64_t offset_after(uint64_t end, const Elf64_Phdr *segment)
{
    return end + (segment->p_align ? (segment->p_vaddr - end) % segment->p_align : 0);
}

struct pyro_error *code_segments_list(const struct elf_file *elf, name_segments *out)
{
    uint64_t file_end = 0, code_end = 0;
    elf_each_segment (segment, elf) {
        if (segment->p_type != PT_LOAD)
            continue;
        struct name_segment code = {segment->p_vaddr, segment->p_offset, segment->p_filesz};
        if (segment->p_filesz != segment->p_memsz && elf_is_debug_file(elf))
            code = (struct name_segment){segment->p_vaddr, offset_after(file_end, segment),
                                         segment->p_memsz};
        file_end = code.file_offset + code.size;
        if (!(segment->p_flags & PF_X) || !code.size)
            continue;
        if (code.elf_vaddr < code_end || out->len == NAME_TABLE_MAX_SEGMENTS ||
            code.size > UINT64_MAX - MAX(code.elf_vaddr, code.file_offset))
            return error_new(PYRO_ERROR_CORRUPT, "its program headers are damaged");
        code_end = code.elf_vaddr + code.size;
        if (!vec_push(out, code))
            return error_no_memory();
    }
    return NULL;
}
