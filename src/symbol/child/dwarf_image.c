#include "symbol/child/dwarf_image.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "symbol/elf_inflate.h"

static const char *const suffixes[DWARF_SECTION_COUNT] = {
    [DWARF_INFO] = "info",
    [DWARF_ABBREV] = "abbrev",
    [DWARF_ARANGES] = "aranges",
    [DWARF_LINE] = "line",
    [DWARF_LINE_STR] = "line_str",
    [DWARF_STR] = "str",
    [DWARF_STR_OFFSETS] = "str_offsets",
    [DWARF_ADDR] = "addr",
    [DWARF_RANGES] = "ranges",
    [DWARF_RNGLISTS] = "rnglists",
};

enum {
    SECTION_NAMES = 1, // after the null section
    FIRST_SECTION = 2,
    SECTION_COUNT = FIRST_SECTION + DWARF_SECTION_COUNT,
    NAME_SIZE = 24,
};

static const uint64_t MAX_SECTION = UINT64_C(16) << 30;

// What the image begins with. Sections that the file lacks stay null.
struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[SECTION_COUNT];
    char names[SECTION_COUNT][NAME_SIZE];
};

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

static size_t whole_pages(size_t len)
{
    return (len + page_size() - 1) / page_size() * page_size();
}

static bool find_content(const struct elf_file *elf, const char *suffix,
                         struct section_content *out)
{
    const Elf64_Shdr *section = elf_find_debug_section(elf, suffix);
    return section && section_content_of(elf, section, out) && out->size &&
           out->size <= MAX_SECTION;
}

// Gives each section pages of its own, and returns the image's length.
static size_t lay_out(const struct elf_file *elf, struct headers *headers,
                      struct section_content *contents)
{
    size_t len = whole_pages(sizeof *headers);
    for (size_t i = FIRST_SECTION; i < SECTION_COUNT; i++) {
        const char *suffix = suffixes[i - FIRST_SECTION];
        if (!find_content(elf, suffix, &contents[i]))
            continue;
        size_t lead = contents[i].encoding ? 0 : contents[i].file_offset % page_size();
        snprintf(headers->names[i], NAME_SIZE, ".debug_%s", suffix);
        headers->sections[i] = (Elf64_Shdr){.sh_name = (uint32_t)(i * NAME_SIZE),
                                            .sh_type = SHT_PROGBITS,
                                            .sh_offset = len + lead,
                                            .sh_size = contents[i].size,
                                            .sh_addralign = 1};
        len += whole_pages(lead + contents[i].size);
    }
    headers->sections[SECTION_NAMES] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                    .sh_offset = offsetof(struct headers, names),
                                                    .sh_size = sizeof headers->names};
    headers->file = (Elf64_Ehdr){.e_type = ET_DYN,
                                 .e_machine = elf->header.e_machine,
                                 .e_version = EV_CURRENT,
                                 .e_ehsize = sizeof headers->file,
                                 .e_shoff = offsetof(struct headers, sections),
                                 .e_shentsize = sizeof(Elf64_Shdr),
                                 .e_shnum = SECTION_COUNT,
                                 .e_shstrndx = SECTION_NAMES};
    memcpy(headers->file.e_ident, elf->header.e_ident, EI_NIDENT);
    return len;
}

static bool fill_section(const struct elf_file *elf, const struct section_content *content,
                         char *at)
{
    if (content->encoding)
        return !mprotect(at, content->size, PROT_READ | PROT_WRITE) &&
               section_inflate(elf, content, at);
    size_t lead = content->file_offset % page_size();
    return mmap(at - lead, lead + content->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, elf->fd,
                (off_t)(content->file_offset - lead)) != MAP_FAILED;
}

bool dwarf_image_init(struct dwarf_image *image, const struct elf_file *elf)
{
    struct headers headers = {0};
    struct section_content contents[SECTION_COUNT];
    size_t len = lay_out(elf, &headers, contents);
    char *data = mmap(NULL, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return false;
    *image = (struct dwarf_image){data, len};
    bool ok = len > whole_pages(sizeof headers) &&
              !mprotect(data, sizeof headers, PROT_READ | PROT_WRITE);
    for (size_t i = FIRST_SECTION; ok && i < SECTION_COUNT; i++) {
        const Elf64_Shdr *section = &headers.sections[i];
        image->sections[i - FIRST_SECTION] = reader_of(data + section->sh_offset, section->sh_size);
        ok = !section->sh_size || fill_section(elf, &contents[i], data + section->sh_offset);
    }
    if (ok)
        memcpy(data, &headers, sizeof headers);
    else
        dwarf_image_deinit(image);
    return ok;
}

void dwarf_image_narrow_info(struct dwarf_image *image, size_t offset, size_t len)
{
    Elf64_Shdr *info = &((struct headers *)image->data)->sections[FIRST_SECTION + DWARF_INFO];
    info->sh_offset =
        (size_t)((const char *)image->sections[DWARF_INFO].data - image->data) + offset;
    info->sh_size = len;
}

void dwarf_image_deinit(struct dwarf_image *image)
{
    if (image->data)
        munmap(image->data, image->len);
    *image = (struct dwarf_image){0};
}
