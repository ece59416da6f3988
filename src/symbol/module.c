#include "symbol/module.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/sorted.h"
#include "base/vec.h"
#include "symbol/function_starts.h"
#include "symbol/module_parts.h"

enum {
    MAX_CFI_SECTION = 256 << 20
};

#define VDSO_PATH "[vdso]"

struct loaded_cfi {
    struct cfi_table table;
    struct file_part frames, header; // the bytes that the table borrows
};

struct module {
    atomic_size_t references;
    struct elf_file *elf;
    struct stat status;
    char *path;
    int root_fd;
    VEC(struct module_segment) segments;

    // Loaded on first use.
    struct table_budget *budget;           // or NULL
    _Atomic(void *) eh_frame, debug_frame; // struct loaded_cfi *
    _Atomic(void *) go;                    // struct go_table *
    _Atomic(void *) starts;                // place_list *
};

static struct pyro_error *list_segments(struct module *module)
{
    elf_each_segment (segment, module->elf) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || !segment->p_filesz ||
            segment->p_filesz > UINT64_MAX - MAX(segment->p_vaddr, segment->p_offset))
            continue;
        struct module_segment code = {segment->p_vaddr, segment->p_offset, segment->p_filesz};
        if (!vec_push(&module->segments, code))
            return error_no_memory();
    }
    return NULL;
}

// Takes ownership of `elf`.
static struct pyro_error *module_of_elf(struct elf_file *elf, const char *path, int root_fd,
                                        struct module **out)
{
    AUTO(module_release) struct module *module = malloc(sizeof *module);
    if (!module) {
        elf_file_close(elf);
        return error_no_memory();
    }
    *module = (struct module){.references = 1, .elf = elf, .root_fd = -1};
    if (!(module->path = strdup(path)))
        return error_no_memory();
    if (!elf->bytes && fstat(elf->fd, &module->status))
        return error_errno(errno, "stat");
    if (root_fd >= 0 && (module->root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return error_errno(errno, "keeping its root folder open");
    TRY(list_segments(module));
    *out = TAKE(module);
    return NULL;
}

struct pyro_error *module_open(int fd, const char *path, int root_fd, struct module **out)
{
    struct elf_file *elf;
    struct pyro_error *error = elf_file_open(fd, &elf);
    return error_wrap(error ? error : module_of_elf(elf, path, root_fd, out), "reading %s", path);
}

struct pyro_error *module_open_for_names(int fd, const char *path, struct module **out)
{
    struct elf_file *elf;
    struct pyro_error *error = elf_file_open_any(fd, &elf);
    return error_wrap(error ? error : module_of_elf(elf, path, -1, out), "reading %s", path);
}

struct pyro_error *module_open_vdso(struct module **out)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return error_new(PYRO_ERROR_NOT_FOUND, "this kernel has no vdso");
    // The kernel maps the whole file, which ends with its section headers.
    size_t len = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    struct elf_file *elf;
    struct pyro_error *error = elf_file_of_bytes(image, len, &elf);
    return error_wrap(error ? error : module_of_elf(elf, VDSO_PATH, -1, out), "reading the vdso");
}

struct module *module_ref(struct module *module)
{
    atomic_fetch_add(&module->references, 1);
    return module;
}

static void empty_cfi(struct loaded_cfi *cfi)
{
    cfi_table_deinit(&cfi->table);
    file_part_deinit(&cfi->frames);
    file_part_deinit(&cfi->header);
}

static void destroy_cfi(void *part)
{
    struct loaded_cfi *cfi = part;
    if (!cfi)
        return;
    empty_cfi(cfi);
    free(cfi);
}

static void destroy_go_table(void *table)
{
    if (table)
        go_table_deinit(table);
    free(table);
}

static void destroy_starts(void *starts)
{
    if (starts)
        vec_deinit(starts);
    free(starts);
}

void module_set_budget(struct module *module, struct table_budget *budget)
{
    module->budget = budget;
}

void module_forget_tables(struct module *module)
{
    destroy_starts(atomic_exchange(&module->starts, NULL));
    destroy_go_table(atomic_exchange(&module->go, NULL));
    destroy_cfi(atomic_exchange(&module->eh_frame, NULL));
    destroy_cfi(atomic_exchange(&module->debug_frame, NULL));
}

void module_unref(struct module *module)
{
    if (!module || atomic_fetch_sub(&module->references, 1) > 1)
        return;
    module_forget_tables(module);
    vec_deinit(&module->segments);
    close_fd(&module->root_fd);
    elf_file_close(module->elf);
    free(module->path);
    free(module);
}

bool module_is_unshared(const struct module *module)
{
    return atomic_load(&module->references) == 1;
}

// Not by ctime, which also moves when the file is merely renamed or deleted.
static bool is_same_version(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool module_has_changed(const struct module *module)
{
    struct stat now;
    return !module->elf->bytes &&
           (fstat(module->elf->fd, &now) || !is_same_version(&module->status, &now));
}

bool module_is_same_file(const struct module *a, const struct module *b)
{
    return (module_is_vdso(a) && module_is_vdso(b)) ||
           (is_same_version(&a->status, &b->status) &&
            !strcmp(module_build_id(a), module_build_id(b)));
}

bool module_is_vdso(const struct module *module)
{
    return !strcmp(module->path, VDSO_PATH);
}

const char *module_path(const struct module *module)
{
    return module->path;
}

const char *module_build_id(const struct module *module)
{
    return module->elf->build_id;
}

uint64_t module_entry(const struct module *module)
{
    return module->elf->header.e_entry;
}

const struct elf_file *module_elf(const struct module *module)
{
    return module->elf;
}

const struct stat *module_status(const struct module *module)
{
    return &module->status;
}

int module_root_fd(const struct module *module)
{
    return module->root_fd;
}

const struct module_segment *module_segment_in(const struct module *module, uint64_t file_offset,
                                               uint64_t len)
{
    vec_each (segment, &module->segments) {
        bool overlaps = file_offset <= segment->file_offset
                            ? segment->file_offset - file_offset < len
                            : len && file_offset - segment->file_offset < segment->size;
        if (overlaps)
            return segment;
    }
    return NULL;
}

const struct module_segment *module_segment_at(const struct module *module, uint64_t elf_vaddr)
{
    vec_each (segment, &module->segments)
        if (elf_vaddr - segment->elf_vaddr < segment->size)
            return segment;
    return NULL;
}

bool module_read_code(const struct module *module, uint64_t elf_vaddr, void *out, size_t len)
{
    const struct module_segment *segment = module_segment_at(module, elf_vaddr);
    if (!segment)
        return false;
    uint64_t into = elf_vaddr - segment->elf_vaddr;
    return len <= segment->size - into &&
           elf_read(module->elf, segment->file_offset + into, out, len);
}

// Threads that race each load the part, and the first to finish wins. NULL when out of memory.
static void *load_once(struct module *module, _Atomic(void *) *slot, void *(*load)(struct module *),
                       void (*destroy)(void *))
{
    void *loaded = atomic_load(slot);
    if (loaded || !elf_file_is_open(module->elf))
        return loaded;
    void *ours = load(module);
    if (atomic_compare_exchange_strong(slot, &loaded, ours))
        return ours;
    destroy(ours);
    return loaded;
}

static struct cfi_section load_cfi_section(const struct module *module, uint64_t file_offset,
                                           uint64_t len, uint64_t elf_vaddr, struct file_part *part)
{
    if (len <= MAX_CFI_SECTION)
        file_part_open(part, module->elf, file_offset, len, module->budget);
    return (struct cfi_section){part->data, part->len, elf_vaddr, file_part_pager(part)};
}

static void discard_on_error(struct loaded_cfi *cfi, struct pyro_error *error)
{
    if (error)
        empty_cfi(cfi);
    pyro_error_destroy(error);
}

static void *load_eh_frame(struct module *module)
{
    const struct elf_file *elf = module->elf;
    struct loaded_cfi *cfi = calloc(1, sizeof *cfi);
    if (!cfi)
        return NULL;
    struct cfi_section header = {0};
    const Elf64_Phdr *segment = elf_find_segment(elf, PT_GNU_EH_FRAME);
    if (segment)
        header = load_cfi_section(module, segment->p_offset, segment->p_filesz, segment->p_vaddr,
                                  &cfi->header);

    // Without a section nothing gives the length, so take the rest of the segment.
    const Elf64_Shdr *section = elf_find_section(elf, ".eh_frame");
    uint64_t elf_vaddr = header.len ? cfi_header_frames_vaddr(header) : 0;
    if (section && !elf_vaddr)
        elf_vaddr = section->sh_addr;
    uint64_t file_offset = 0, len = elf_vaddr ? elf_locate(elf, elf_vaddr, &file_offset) : 0;
    if (section && section->sh_addr == elf_vaddr)
        len = MIN(len, section->sh_size);
    struct cfi_section frames =
        load_cfi_section(module, file_offset, MIN(len, MAX_CFI_SECTION), elf_vaddr, &cfi->frames);
    if (frames.len)
        discard_on_error(cfi, cfi_table_init(&cfi->table, frames, header));
    return cfi;
}

static void *load_debug_frame(struct module *module)
{
    const struct elf_file *elf = module->elf;
    struct loaded_cfi *cfi = calloc(1, sizeof *cfi);
    const Elf64_Shdr *section = elf_find_section(elf, ".debug_frame");
    if (!cfi || !section || (section->sh_flags & SHF_COMPRESSED))
        return cfi;
    struct cfi_section frames =
        load_cfi_section(module, section->sh_offset, section->sh_size, 0, &cfi->frames);
    if (frames.len)
        discard_on_error(cfi, cfi_table_init_debug_frame(&cfi->table, frames));
    return cfi;
}

static void *load_go_table(struct module *module)
{
    struct go_table *table = calloc(1, sizeof *table);
    if (table)
        go_table_load(table, module->elf, module->budget);
    return table;
}

static void *load_starts(struct module *module)
{
    place_list *starts = calloc(1, sizeof *starts);
    if (starts)
        function_starts_find(module, starts);
    return starts;
}

static const struct cfi_table *table_of(const struct loaded_cfi *cfi)
{
    static const struct cfi_table empty;
    return cfi ? &cfi->table : &empty;
}

const struct cfi_table *module_eh_frame(struct module *module)
{
    return table_of(load_once(module, &module->eh_frame, load_eh_frame, destroy_cfi));
}

const struct cfi_table *module_debug_frame(struct module *module)
{
    return table_of(load_once(module, &module->debug_frame, load_debug_frame, destroy_cfi));
}

bool module_find_cfi_function(struct module *module, uint64_t elf_vaddr, uint64_t *start,
                              uint64_t *end)
{
    return cfi_find_function(module_eh_frame(module), elf_vaddr, start, end) ||
           cfi_find_function(module_debug_frame(module), elf_vaddr, start, end);
}

uint64_t module_guess_function_start(struct module *module, uint64_t elf_vaddr)
{
    const struct module_segment *segment = module_segment_at(module, elf_vaddr);
    const place_list *starts =
        segment ? load_once(module, &module->starts, load_starts, destroy_starts) : NULL;
    size_t count = starts ? count_starting_by(starts, elf_vaddr) : 0;
    uint64_t start = count ? starts->items[count - 1].start : 0;
    return start && start >= segment->elf_vaddr ? start : elf_vaddr;
}

const struct go_table *module_go_table(struct module *module)
{
    static const struct go_table empty;
    const struct go_table *table = load_once(module, &module->go, load_go_table, destroy_go_table);
    return table ? table : &empty;
}

bool module_find_go_frame(struct module *module, uint64_t elf_vaddr, struct go_frame *out)
{
    return go_table_find_frame(module_go_table(module), elf_vaddr, out);
}
