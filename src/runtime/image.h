// An ELF file that may hold an interpreter. Its content may be anything.
#pragma once

#include "base/buf.h"
#include "symbol/elf_file.h"

struct image {
    const struct elf_file *elf;
    const char *path;
};

struct image_symbol {
    const char *name;
    uint64_t elf_vaddr, size; // both 0 if the file does not define it
    bool is_thread_local;     // then `elf_vaddr` is its offset in the file's TLS block
};

/** Looks for one symbol among those that the file exports. It is cheap, also in a huge file. */
bool image_find_export(const struct image *image, const char *name, struct image_symbol *out);

/** Fills in symbols by their names, from the exports and from any full symbol table. */
void image_find_symbols(const struct image *image, struct image_symbol *symbols, size_t count);

/** Calls `visit` for each function whose name starts with `prefix`, in either table. */
void image_each_function(const struct image *image, const char *prefix,
                         void (*visit)(void *context, const struct image_symbol *symbol),
                         void *context);

/** Finds `prefix` in read-only data, and copies the text after it, up to a NUL. */
bool image_find_text(const struct image *image, const char *prefix, char *out, size_t size);
