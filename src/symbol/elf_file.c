#include "symbol/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/own_descriptors.h"
#include "unwind/arch.h"

// A sparse file can be of any size at no cost, so its size alone bounds nothing.
enum {
    MAX_LOAD = 1 << 30,
    MAX_SECTION_NAMES = 4 << 20,
    MAX_NOTES = 4096,
    MAX_DYNAMIC = 1 << 20,
};

bool elf_file_is_open(const struct elf_file *elf)
{
    struct stat status;
    return elf->bytes || (!fstat(elf->fd, &status) && status.st_dev == elf->device &&
                          status.st_ino == elf->inode);
}

bool elf_read(const struct elf_file *elf, uint64_t file_offset, void *out, size_t len)
{
    if (!elf_contains(elf, file_offset, len) || !elf_file_is_open(elf))
        return false;
    if (elf->bytes) {
        memcpy(out, elf->bytes + file_offset, len);
        return true;
    }
    AUTO(error_release) struct pyro_error *error = fd_read_at(elf->fd, file_offset, out, len);
    return !error;
}

void *elf_load(const struct elf_file *elf, uint64_t file_offset, uint64_t len)
{
    if (len > MAX_LOAD || !elf_contains(elf, file_offset, len))
        return NULL;
    AUTO_FREE char *copy = malloc(len + 1);
    if (!copy || !elf_read(elf, file_offset, copy, len))
        return NULL;
    copy[len] = '\0';
    return TAKE(copy);
}

uint64_t elf_locate(const struct elf_file *elf, uint64_t elf_vaddr, uint64_t *file_offset)
{
    elf_each_segment (segment, elf) {
        uint64_t into = elf_vaddr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && into < segment->p_filesz &&
            elf_contains(elf, segment->p_offset, into)) {
            *file_offset = segment->p_offset + into;
            return MIN(segment->p_filesz - into, elf->size - *file_offset);
        }
    }
    return 0;
}

bool elf_read_vaddr(const struct elf_file *elf, uint64_t elf_vaddr, void *out, size_t len)
{
    uint64_t file_offset = 0;
    return len <= elf_locate(elf, elf_vaddr, &file_offset) && elf_read(elf, file_offset, out, len);
}

const Elf64_Phdr *elf_find_segment(const struct elf_file *elf, uint32_t type)
{
    elf_each_segment (segment, elf)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

const char *elf_section_name(const struct elf_file *elf, const Elf64_Shdr *section)
{
    return section->sh_name < elf->section_names_len ? elf->section_names + section->sh_name : "";
}

const Elf64_Shdr *elf_find_section(const struct elf_file *elf, const char *name)
{
    elf_each_section (section, elf)
        if (section->sh_type != SHT_NOBITS && section->sh_size &&
            elf_contains(elf, section->sh_offset, section->sh_size) &&
            !strcmp(elf_section_name(elf, section), name))
            return section;
    return NULL;
}

const Elf64_Shdr *elf_find_debug_section(const struct elf_file *elf, const char *suffix)
{
    char name[32];
    snprintf(name, sizeof name, ".debug_%s", suffix);
    const Elf64_Shdr *section = elf_find_section(elf, name);
    snprintf(name, sizeof name, ".zdebug_%s", suffix);
    return section ? section : elf_find_section(elf, name);
}

void elf_table_at(struct elf_table *table, const struct elf_file *elf, uint64_t file_offset,
                  uint64_t len)
{
    table->elf = elf;
    table->file_offset = file_offset;
    table->left = len <= MAX_LOAD && elf_contains(elf, file_offset, len) ? len : 0;
    table->at = table->len = 0;
}

bool elf_table_next(struct elf_table *table, void *record, size_t size)
{
    if (table->at == table->len) {
        size_t len = MIN(table->left, sizeof table->chunk);
        if (!elf_read(table->elf, table->file_offset, table->chunk, len))
            return false;
        table->file_offset += len;
        table->left -= len;
        table->at = 0;
        table->len = len;
    }
    if (size > table->len - table->at)
        return false;
    memcpy(record, table->chunk + table->at, size);
    table->at += size;
    return true;
}

uint64_t elf_dynamic_value(const struct elf_file *elf, int64_t tag)
{
    const Elf64_Phdr *segment = elf_find_segment(elf, PT_DYNAMIC);
    if (!segment)
        return 0;
    struct elf_table table;
    elf_table_at(&table, elf, segment->p_offset, MIN(segment->p_filesz, MAX_DYNAMIC));
    for (Elf64_Dyn entry; elf_table_next(&table, &entry, sizeof entry) && entry.d_tag != DT_NULL;)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

bool elf_is_program(const struct elf_file *elf)
{
    return elf->header.e_type == ET_EXEC || (elf_dynamic_value(elf, DT_FLAGS_1) & DF_1_PIE) ||
           (elf_find_segment(elf, PT_INTERP) && !elf_dynamic_value(elf, DT_SONAME));
}

bool build_id_from_bytes(struct reader id, char hex[BUILD_ID_SIZE])
{
    size_t len = reader_left(&id);
    if (len < 2 || len > BUILD_ID_SIZE / 2)
        return false;
    for (size_t i = 0; i < len; i++)
        snprintf(hex + 2 * i, 3, "%02x", read_u8(&id));
    return true;
}

bool build_id_from_notes(struct reader notes, char hex[BUILD_ID_SIZE])
{
    while (reader_left(&notes)) {
        uint32_t name_len = read_u32le(&notes), content_len = read_u32le(&notes);
        uint32_t type = read_u32le(&notes);
        const uint8_t *name = read_bytes(&notes, name_len);
        read_bytes(&notes, -name_len % 4);
        struct reader content = read_sub(&notes, content_len);
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_len == 4 && !memcmp(name, "GNU", 4))
            return build_id_from_bytes(content, hex);
        read_bytes(&notes, -content_len % 4);
    }
    return false;
}

static bool read_build_id_at(struct elf_file *elf, uint64_t file_offset, uint64_t size)
{
    uint8_t notes[MAX_NOTES];
    size_t len = MIN(size, sizeof notes);
    return elf_read(elf, file_offset, notes, len) &&
           build_id_from_notes(reader_of(notes, len), elf->build_id);
}

// Sections come first: in a debug file the segments describe another file.
static void read_build_id(struct elf_file *elf)
{
    elf_each_section (section, elf)
        if (section->sh_type == SHT_NOTE &&
            read_build_id_at(elf, section->sh_offset, section->sh_size))
            return;
    elf_each_segment (segment, elf)
        if (segment->p_type == PT_NOTE &&
            read_build_id_at(elf, segment->p_offset, segment->p_filesz))
            return;
}

// The loader ignores sections, so a file runs well with a damaged table of them.
static void read_sections(struct elf_file *elf)
{
    const Elf64_Ehdr *header = &elf->header;
    if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shstrndx >= header->e_shnum)
        return;
    elf->sections = elf_load(elf, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
    if (!elf->sections)
        return;
    elf->section_count = header->e_shnum;
    const Elf64_Shdr *names = &elf->sections[header->e_shstrndx];
    size_t len = MIN(names->sh_size, MAX_SECTION_NAMES);
    elf->section_names = elf_load(elf, names->sh_offset, len);
    elf->section_names_len = elf->section_names ? len : 0;
}

static struct pyro_error *of_another_architecture(void)
{
    return error_new(PYRO_ERROR_UNSUPPORTED, "an ELF file of another architecture");
}

static struct pyro_error *read_headers(struct elf_file *elf)
{
    Elf64_Ehdr *header = &elf->header;
    if (!elf_read(elf, 0, header, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return error_new(PYRO_ERROR_CORRUPT, "not an ELF file");
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return of_another_architecture();
    if (header->e_phnum) {
        if (header->e_phentsize == sizeof(Elf64_Phdr))
            elf->segments = elf_load(elf, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
        if (!elf->segments)
            return error_new(PYRO_ERROR_CORRUPT, "its program headers are damaged");
        elf->segment_count = header->e_phnum;
    }
    read_sections(elf);
    read_build_id(elf);
    return NULL;
}

static struct pyro_error *read_file(struct elf_file *elf, bool must_be_native)
{
    struct stat status;
    if (fstat(elf->fd, &status))
        return error_errno(errno, "stat");
    if (!S_ISREG(status.st_mode))
        return error_new(PYRO_ERROR_UNSUPPORTED, "not a regular file");
    *elf = (struct elf_file){elf->fd, status.st_dev, status.st_ino, (uint64_t)status.st_size};
    TRY(read_headers(elf));
    return must_be_native && !elf_is_native(elf) ? of_another_architecture() : NULL;
}

static struct pyro_error *open_file(int fd, bool must_be_native, struct elf_file **out)
{
    AUTO(elf_file_release) struct elf_file *elf = malloc(sizeof *elf);
    if (!elf) {
        close_if_ours(fd, O_NONBLOCK);
        return error_no_memory();
    }
    *elf = (struct elf_file){fd};
    struct pyro_error *error = read_file(elf, must_be_native);
    if (error)
        close_if_ours(take_fd(&elf->fd), O_NONBLOCK);
    else
        *out = TAKE(elf);
    return error;
}

bool elf_is_native(const struct elf_file *elf)
{
    return elf->header.e_machine == ARCH_ELF_MACHINE;
}

struct pyro_error *elf_file_open(int fd, struct elf_file **out)
{
    return open_file(fd, true, out);
}

struct pyro_error *elf_file_open_any(int fd, struct elf_file **out)
{
    return open_file(fd, false, out);
}

struct pyro_error *elf_file_of_bytes(const void *data, size_t len, struct elf_file **out)
{
    AUTO(elf_file_release) struct elf_file *elf = malloc(sizeof *elf);
    if (!elf)
        return error_no_memory();
    *elf = (struct elf_file){-1, .size = len, .bytes = malloc(len + 1)};
    if (!elf->bytes)
        return error_no_memory();
    memcpy(elf->bytes, data, len);
    TRY(read_headers(elf));
    if (!elf_is_native(elf))
        return of_another_architecture();
    *out = TAKE(elf);
    return NULL;
}

void elf_file_close(struct elf_file *elf)
{
    if (!elf)
        return;
    if (elf->fd >= 0 && elf_file_is_open(elf))
        close(elf->fd);
    free(elf->bytes);
    free(elf->segments);
    free(elf->sections);
    free(elf->section_names);
    free(elf);
}
