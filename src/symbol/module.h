// A binary that some process has mapped: its identity, its layout and its unwind data.
//
// A module reads the file itself, through a descriptor, so it outlives the file's name and the
// process. It copies what it needs with pread and never maps the file, which someone may truncate.
// It parses only headers, CFI and Go's function table, with our own bounded readers. Symbols and
// DWARF are left to the symbolizer's child.
//
// Threads: any. It has no lock, so a forked child can use it too.
#pragma once

#include "base/error.h"
#include "unwind/cfi.h"
#include "unwind/go.h"

struct module;
struct table_budget;

/** A loadable, executable segment. */
struct module_segment {
    uint64_t elf_vaddr, file_offset, size;
};

/**
 * Reads the headers of an ELF file of this architecture. Takes ownership of `fd`, also on error.
 * `path` is the file's name as its process sees it. `root_fd` is an O_PATH descriptor of that
 * process's root folder, below which debug files are also sought, or -1 when that is our own root.
 * The module duplicates it.
 */
struct pyro_error *module_open(int fd, const char *path, int root_fd, struct module **out);

/** Opens a file only for its names, so that it may be of another architecture. */
struct pyro_error *module_open_for_names(int fd, const char *path, struct module **out);

/** Returns our own vdso, which is that of every native process on this kernel, named "[vdso]". */
struct pyro_error *module_open_vdso(struct module **out);

/** Modules are counted references. The open calls give the first. module_unref() accepts NULL. */
struct module *module_ref(struct module *module);
void module_unref(struct module *module);
DEFINE_RELEASE(module_release, struct module, module_unref)

/** Makes a new module read its tables piecemeal, within a budget that outlives it. */
void module_set_budget(struct module *module, struct table_budget *budget);

/** Frees the tables until their next use. Nothing may be using them, or a rule that they gave. */
void module_forget_tables(struct module *module);

/** Whether the caller holds the only reference. */
bool module_is_unshared(const struct module *module);

/** Whether the file has been written to since it was opened. */
bool module_has_changed(const struct module *module);

/** Whether both were opened from one file, with no change to it in between. */
bool module_is_same_file(const struct module *a, const struct module *b);

bool module_is_vdso(const struct module *module);

const char *module_path(const struct module *module);

/** Returns the GNU build id in lower-case hex, or "". */
const char *module_build_id(const struct module *module);

/** Returns the ELF entry point, or 0 when there is none. */
uint64_t module_entry(const struct module *module);

/** Returns the first executable segment that overlaps these bytes of the file, or NULL. */
const struct module_segment *module_segment_in(const struct module *module, uint64_t file_offset,
                                               uint64_t len);

/** Copies code. False if any of it is outside the executable segments. */
bool module_read_code(const struct module *module, uint64_t elf_vaddr, void *out, size_t len);

/** Returns .eh_frame, loading it on first use. Empty if it is missing or unreadable. */
const struct cfi_table *module_eh_frame(struct module *module);

/** The same for an uncompressed .debug_frame in the file itself. */
const struct cfi_table *module_debug_frame(struct module *module);

/** Looks an address up in Go's table, loading that on first use. False for other code. */
bool module_find_go_frame(struct module *module, uint64_t elf_vaddr, struct go_frame *out);
