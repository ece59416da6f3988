// The frames already worked out for a module's addresses. A zeroed cache is empty and ready.
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "symbol/protocol.h"

struct cached_frame {
    uint32_t name, system_name, file; // ids in `strings`
    uint32_t line, start_line;
};

struct name_cache {
    struct intern strings;
    VEC(struct cached_frame) frames;
    struct map answers; // an address -> its frames' place and count, and their detail
};

/** Copies the frames, in place of any that the address had. False when out of memory. */
bool name_cache_put(struct name_cache *cache, uint64_t elf_vaddr, enum detail detail,
                    const struct source_frames *frames);

/** Returns the detail of what is known about an address. */
enum detail name_cache_detail(const struct name_cache *cache, uint64_t elf_vaddr);

/** Gives no frames for an unknown address. Their strings live as long as the cache. */
void name_cache_get(const struct name_cache *cache, uint64_t elf_vaddr, struct source_frames *out);

/** Returns roughly how much memory it holds. */
size_t name_cache_bytes(const struct name_cache *cache);

/** Frees the cache, and leaves it empty and ready. */
void name_cache_deinit(struct name_cache *cache);
