#include "symbol/module.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/vec.h"
#include "symbol/module_parts.h"

enum {
    MAX_CFI_SECTION = 256 << 20
};

struct loaded_cfi {
    atomic_bool loaded;
    struct cfi_table table;
    void *frames, *header; // the bytes that the table borrows
};

struct module {
    atomic_size_t references;
    struct elf_file *elf;
    struct stat status;
    char *path;
    int root_fd;
    VEC(struct module_segment) segments;

    pthread_mutex_t loading;
    struct loaded_cfi eh_frame, debug_frame;
    atomic_bool go_loaded;
    struct go_table go;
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
    *module = (struct module){
        .references = 1, .elf = elf, .root_fd = -1, .loading = PTHREAD_MUTEX_INITIALIZER};
    if (!(module->path = strdup(path)))
        return error_no_memory();
    if (fstat(elf->fd, &module->status))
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

struct pyro_error *module_open_vdso(struct module **out)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return error_new(PYRO_ERROR_NOT_FOUND, "this kernel has no vdso");
    // The kernel maps the whole file, which ends with its section headers.
    size_t len = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    struct elf_file *elf;
    struct pyro_error *error = elf_file_of_bytes(image, len, &elf);
    return error_wrap(error ? error : module_of_elf(elf, "[vdso]", -1, out), "reading the vdso");
}

struct module *module_ref(struct module *module)
{
    atomic_fetch_add(&module->references, 1);
    return module;
}

static void loaded_cfi_deinit(struct loaded_cfi *cfi)
{
    cfi_table_deinit(&cfi->table);
    cfi->table = (struct cfi_table){0};
    free(TAKE(cfi->frames));
    free(TAKE(cfi->header));
}

void module_unref(struct module *module)
{
    if (!module || atomic_fetch_sub(&module->references, 1) > 1)
        return;
    go_table_deinit(&module->go);
    loaded_cfi_deinit(&module->eh_frame);
    loaded_cfi_deinit(&module->debug_frame);
    pthread_mutex_destroy(&module->loading);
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
bool module_has_changed(const struct module *module)
{
    const struct stat *then = &module->status;
    struct stat now;
    return fstat(module->elf->fd, &now) || now.st_size != then->st_size ||
           now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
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

static void load_once(struct module *module, atomic_bool *loaded, void (*load)(struct module *))
{
    if (atomic_load_explicit(loaded, memory_order_acquire))
        return;
    pthread_mutex_lock(&module->loading);
    if (!atomic_load(loaded))
        load(module);
    atomic_store(loaded, true);
    pthread_mutex_unlock(&module->loading);
}

static struct cfi_section load_cfi_section(const struct elf_file *elf, uint64_t file_offset,
                                           uint64_t len, uint64_t elf_vaddr, void **owner)
{
    *owner = len <= MAX_CFI_SECTION ? elf_load(elf, file_offset, len) : NULL;
    return (struct cfi_section){.data = *owner, .len = *owner ? len : 0, .elf_vaddr = elf_vaddr};
}

static void discard_on_error(struct loaded_cfi *cfi, struct pyro_error *error)
{
    if (error)
        loaded_cfi_deinit(cfi);
    pyro_error_destroy(error);
}

static void load_eh_frame(struct module *module)
{
    const struct elf_file *elf = module->elf;
    struct loaded_cfi *cfi = &module->eh_frame;
    struct cfi_section header = {0};
    const Elf64_Phdr *segment = elf_find_segment(elf, PT_GNU_EH_FRAME);
    if (segment)
        header = load_cfi_section(elf, segment->p_offset, segment->p_filesz, segment->p_vaddr,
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
        load_cfi_section(elf, file_offset, MIN(len, MAX_CFI_SECTION), elf_vaddr, &cfi->frames);
    if (frames.len)
        discard_on_error(cfi, cfi_table_init(&cfi->table, frames, header));
}

static void load_debug_frame(struct module *module)
{
    struct loaded_cfi *cfi = &module->debug_frame;
    const Elf64_Shdr *section = elf_find_section(module->elf, ".debug_frame");
    if (!section || (section->sh_flags & SHF_COMPRESSED))
        return;
    struct cfi_section frames =
        load_cfi_section(module->elf, section->sh_offset, section->sh_size, 0, &cfi->frames);
    if (frames.len)
        discard_on_error(cfi, cfi_table_init_debug_frame(&cfi->table, frames));
}

static void load_go_table(struct module *module)
{
    go_table_load(&module->go, module->elf);
}

const struct cfi_table *module_eh_frame(struct module *module)
{
    load_once(module, &module->eh_frame.loaded, load_eh_frame);
    return &module->eh_frame.table;
}

const struct cfi_table *module_debug_frame(struct module *module)
{
    load_once(module, &module->debug_frame.loaded, load_debug_frame);
    return &module->debug_frame.table;
}

const struct go_table *module_go_table(struct module *module)
{
    load_once(module, &module->go_loaded, load_go_table);
    return &module->go;
}

bool module_find_go_frame(struct module *module, uint64_t elf_vaddr, struct module_go_frame *out)
{
    return go_table_find_frame(module_go_table(module), elf_vaddr, out);
}
