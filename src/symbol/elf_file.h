// A 64-bit little-endian ELF file, read with pread. Its content may be anything, and may change.
// Threads: any, as nothing in it changes once it is open.
#pragma once

#include <elf.h>

#include "base/error.h"
#include "base/reader.h"

/** Room for a build id of up to 64 bytes in hex. */
#define BUILD_ID_SIZE 129

struct elf_file {
    int fd;
    uint64_t device, inode, size;
    uint8_t *bytes; // all of it, if it has no descriptor
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    Elf64_Shdr *sections; // none if their table is missing or damaged
    size_t segment_count, section_count;
    char *section_names;
    size_t section_names_len;
    char build_id[BUILD_ID_SIZE]; // lower-case hex, or ""
};

#define elf_each_segment(segment, elf)                                                             \
    for (const Elf64_Phdr *segment = (elf)->segments;                                              \
         segment && segment < (elf)->segments + (elf)->segment_count; segment++)

#define elf_each_section(section, elf)                                                             \
    for (const Elf64_Shdr *section = (elf)->sections;                                              \
         section && section < (elf)->sections + (elf)->section_count; section++)

/**
 * Reads the headers of a file of this architecture. Takes ownership of `fd`, also on error. Open
 * that with O_RDONLY | O_NONBLOCK, for close_if_ours().
 */
struct pyro_error *elf_file_open(int fd, struct elf_file **out);

/** The same for any 64-bit little-endian architecture. */
struct pyro_error *elf_file_open_any(int fd, struct elf_file **out);
bool elf_is_native(const struct elf_file *elf);

void elf_file_close(struct elf_file *elf);
DEFINE_RELEASE(elf_file_release, struct elf_file, elf_file_close)

/**
 * Whether its descriptor is still this file's. A program that we live in may close it, and reuse
 * the number: it is then neither read nor closed.
 */
bool elf_file_is_open(const struct elf_file *elf);

/** Like elf_file_open(), for a copy of some bytes. */
struct pyro_error *elf_file_of_bytes(const void *data, size_t len, struct elf_file **out);

static inline bool elf_contains(const struct elf_file *elf, uint64_t file_offset, uint64_t len)
{
    return file_offset <= elf->size && len <= elf->size - file_offset;
}

bool elf_read(const struct elf_file *elf, uint64_t file_offset, void *out, size_t len);

/** Returns a copy to free(), with a NUL after it. NULL if it is unreadable or over 1 GiB. */
void *elf_load(const struct elf_file *elf, uint64_t file_offset, uint64_t len);

/** Finds an address in the file. Returns how many bytes of its segment are left there, or 0. */
uint64_t elf_locate(const struct elf_file *elf, uint64_t elf_vaddr, uint64_t *file_offset);

/** Like elf_read(), by address. The bytes must lie in one segment. */
bool elf_read_vaddr(const struct elf_file *elf, uint64_t elf_vaddr, void *out, size_t len);

/** Returns the first segment of a type, or NULL. */
const Elf64_Phdr *elf_find_segment(const struct elf_file *elf, uint32_t type);

const char *elf_section_name(const struct elf_file *elf, const Elf64_Shdr *section);

/** Returns the first section of this name that has bytes in the file, or NULL. */
const Elf64_Shdr *elf_find_section(const struct elf_file *elf, const char *name);

/** The same for ".debug_SUFFIX", or its compressed form ".zdebug_SUFFIX". */
const Elf64_Shdr *elf_find_debug_section(const struct elf_file *elf, const char *suffix);

/** Returns the value of a tag of the dynamic segment, or 0. */
uint64_t elf_dynamic_value(const struct elf_file *elf, int64_t tag);

/** Whether this is a program rather than a library, which can have an entry point too. */
bool elf_is_program(const struct elf_file *elf);

/** Reads a table of fixed-size records a few at a time. Start it with elf_table_at(). */
struct elf_table {
    const struct elf_file *elf;
    uint64_t file_offset, left;
    size_t at, len;
    uint8_t chunk[24 * 512]; // a multiple of the size of every ELF record read this way
};

void elf_table_at(struct elf_table *table, const struct elf_file *elf, uint64_t file_offset,
                  uint64_t len);
bool elf_table_next(struct elf_table *table, void *record, size_t size);

/** Finds the GNU build id among notes, and writes it in hex. */
bool build_id_from_notes(struct reader notes, char hex[BUILD_ID_SIZE]);

/** False if the id is too short or too long to be one. */
bool build_id_from_bytes(struct reader id, char hex[BUILD_ID_SIZE]);
