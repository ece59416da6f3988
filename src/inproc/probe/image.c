#include "inproc/probe/image.h"

#include <elf.h>
#include <string.h>

#include "inproc/probe/peek.h"
#include "inproc/probe/ring.h"
#include "inproc/probe/system.h"

enum {
    MAX_COPIED_BYTES = 64 << 20,
    PATH_BYTES = 512 << 10,
    MAX_SEGMENTS = 32
};

static struct image images[MAX_IMAGES]; // the first stands for code in no file
static uint32_t image_count = 1;
static char paths[PATH_BYTES];
static size_t paths_len, copied_bytes;

// Static, since the stack may be small and there is only one load at a time.
static struct {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    uint64_t bias;
} elf;

#define each_segment(segment)                                                                      \
    for (const Elf64_Phdr *segment = elf.segments; segment < elf.segments + elf.header.e_phnum;    \
         segment++)

SIGNAL_SAFE static bool peek_all(uint64_t address, void *out, size_t len)
{
    return peek(address, out, len) == len;
}

SIGNAL_SAFE static bool read_headers(uint64_t header_addr)
{
    const Elf64_Ehdr *header = &elf.header;
    if (!peek_all(header_addr, &elf.header, sizeof elf.header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > MAX_SEGMENTS ||
        !peek_all(header_addr + header->e_phoff, elf.segments,
                  header->e_phnum * sizeof(Elf64_Phdr)))
        return false;
    each_segment(segment)
    {
        if (segment->p_type == PT_LOAD) {
            elf.bias = header_addr - (segment->p_vaddr - segment->p_offset);
            return true;
        }
    }
    return false;
}

SIGNAL_SAFE static uint64_t find_fingerprint(void)
{
    uint64_t fallback = elf.header.e_entry;
    each_segment(segment)
    {
        if (segment->p_type == PT_GNU_EH_FRAME)
            fallback = segment->p_vaddr;
        Elf64_Nhdr note;
        for (uint64_t at = 0; segment->p_type == PT_NOTE && at < MIN(segment->p_filesz, 1024) &&
                              peek_all(elf.bias + segment->p_vaddr + at, &note, sizeof note);
             at += sizeof note + ((note.n_namesz + 3ul) & ~3ul) + ((note.n_descsz + 3ul) & ~3ul))
            if (note.n_type == NT_GNU_BUILD_ID)
                return segment->p_vaddr + at;
    }
    return fallback;
}

// Returns the loaded bytes from an address to the end of its segment, or at most `limit` of them.
SIGNAL_SAFE static struct cfi_section borrow_or_copy(uint64_t elf_vaddr, size_t limit, bool borrow)
{
    size_t len = 0;
    each_segment(segment) if (segment->p_type == PT_LOAD && (segment->p_flags & PF_R) &&
                              elf_vaddr - segment->p_vaddr < segment->p_filesz) len =
        MIN(limit, segment->p_vaddr + segment->p_filesz - elf_vaddr);
    if (borrow)
        return (struct cfi_section){(const uint8_t *)(elf.bias + elf_vaddr), len, elf_vaddr};
    uint8_t *copy = len && len <= MAX_COPIED_BYTES - copied_bytes ? system_map(len) : NULL;
    if (!copy)
        return (struct cfi_section){0};
    copied_bytes += (len + PEEK_PAGE - 1) & -PEEK_PAGE;
    return (struct cfi_section){copy, peek(elf.bias + elf_vaddr, copy, len), elf_vaddr};
}

SIGNAL_SAFE static void load_cfi(struct cfi_table *table, bool is_permanent)
{
    each_segment(segment)
    {
        if (segment->p_type != PT_GNU_EH_FRAME)
            continue;
        struct cfi_section header =
            borrow_or_copy(segment->p_vaddr, segment->p_filesz, is_permanent);
        uint64_t frames_vaddr = cfi_header_frames_vaddr(header);
        if (frames_vaddr)
            cfi_table_init_indexed(table, borrow_or_copy(frames_vaddr, SIZE_MAX, is_permanent),
                                   header);
        return;
    }
}

SIGNAL_SAFE bool image_is_at(const struct image *image, uint64_t bias)
{
    uint8_t found[sizeof image->fingerprint];
    return peek_all(bias + image->fingerprint_vaddr, found, sizeof found) &&
           !memcmp(found, image->fingerprint, sizeof found);
}

SIGNAL_SAFE struct image *image_load(const struct mapped_region *region, uint64_t header_addr,
                                     bool is_permanent, uint64_t *bias)
{
    if (!read_headers(header_addr))
        return NULL;
    *bias = elf.bias;
    for (struct image *known = images + 1; known < images + image_count; known++)
        if (known->first_seen.inode == region->inode &&
            known->first_seen.device == region->device && image_is_at(known, elf.bias))
            return known;

    size_t path_size = strlen(region->path) + 1;
    if (image_count == MAX_IMAGES || path_size > PATH_BYTES - paths_len)
        return NULL;
    struct image *image = &images[image_count];
    *image = (struct image){.id = image_count, .entry = elf.header.e_entry, .first_seen = *region};
    image->fingerprint_vaddr = find_fingerprint();
    if (!peek_all(elf.bias + image->fingerprint_vaddr, image->fingerprint,
                  sizeof image->fingerprint))
        return NULL;
    load_cfi(&image->eh_frame, is_permanent);
    if (!image_is_at(image, elf.bias)) // it was unloaded while we copied
        return NULL;
    image->first_seen.path = memcpy(paths + paths_len, region->path, path_size);
    paths_len += path_size;
    image_count++;
    return image;
}

SIGNAL_SAFE void image_announce(struct image *image)
{
    struct region *region = atomic_load_explicit(&probe.region, memory_order_acquire);
    if (!region || atomic_load_explicit(&image->is_announced, memory_order_acquire))
        return;
    const struct mapped_region *seen = &image->first_seen;
    size_t path_size = strlen(seen->path) + 1;
    struct image_event *event = (void *)ring_reserve(region, sizeof *event + path_size);
    if (!event)
        return;
    event->id = image->id;
    event->start = seen->start;
    event->end = seen->end;
    event->file_offset = seen->file_offset;
    event->device = seen->device;
    event->inode = seen->inode;
    memcpy(event->path, seen->path, path_size);
    ring_publish(&event->header, EVENT_IMAGE);
    atomic_store_explicit(&image->is_announced, true, memory_order_release);
}

void images_forget_announcements(void)
{
    for (uint32_t id = 0; id < image_count; id++)
        images[id].is_announced = false;
}
