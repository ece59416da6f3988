// The binaries whose code this process runs. An image is a file, wherever and however often it is
// loaded, and it lasts for good. Signal-safe.
//
// What was loaded with the program can never go, and is read in place. Any other library may be
// unloaded at any instant, so its unwind tables are copied, and the rest is only ever peeked at.
#pragma once

#include <stdatomic.h>

#include "base/maps_line.h"
#include "unwind/cfi.h"

struct image {
    uint32_t id;
    struct cfi_table eh_frame;
    uint64_t entry;
    struct mapped_region first_seen;
    atomic_bool is_announced;

    // Bytes that tell it from another binary at the same address: its build id, if it has one.
    uint64_t fingerprint_vaddr;
    uint8_t fingerprint[36];
};

/**
 * Returns the image of an executable region, and its *bias: runtime address minus ELF address.
 * `header_addr` is where the file's first page is. NULL if it is no binary, or if there is no room.
 * One call at a time.
 */
struct image *image_load(const struct mapped_region *region, uint64_t header_addr,
                         bool is_permanent, uint64_t *bias);

/** Whether the image is still loaded with this bias. */
bool image_is_at(const struct image *image, uint64_t bias);

/** Tells the reader of the image, unless it has been told. */
void image_announce(struct image *image);

/** A new reader has to be told of every image again. */
void images_forget_announcements(void);
