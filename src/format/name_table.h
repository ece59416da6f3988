// A name table tells the functions, files, lines and inlined calls at each address of one binary.
// It is how symbols reach the server, which never parses ELF or DWARF. docs/symbols.md gives the
// format: a head, and pages that can each be read alone, so that a large table needs little memory.
//
// Bad input is PYRO_ERROR_CORRUPT, and a newer version PYRO_ERROR_UNSUPPORTED.
#pragma once

#include "base/buf.h"
#include "base/reader.h"
#include "base/vec.h"
#include "profile/source_frame.h"

#define NAME_TABLE_MAGIC "PYRONAM"

enum {
    NAME_TABLE_VERSION = 1,
    NAME_TABLE_MAX_BUILD_ID = 128, // hex digits
    NAME_TABLE_MAX_SEGMENTS = 256,
    NAME_TABLE_MAX_PAGES = 1 << 16,
    NAME_TABLE_MAX_STRING = 8192,
    NAME_TABLE_MAX_PAGE_BYTES = 2 << 20, // once inflated
};

/** Where a run of code is in the binary that is deployed. */
struct name_segment {
    uint64_t elf_vaddr, file_offset, size;
};

typedef VEC(struct name_segment) name_segments;

/** How many bytes of code a table knows something about. */
struct name_coverage {
    uint64_t named, with_lines;
};

// The head.

struct name_page_place {
    uint64_t start; // the lowest address that it may hold
    uint64_t offset, len;
};

struct name_table {
    char build_id[NAME_TABLE_MAX_BUILD_ID + 1];
    name_segments segments;
    VEC(struct name_page_place) pages; // by rising address
    size_t head_len;                   // all that comes before the first page
};

/** Reads the head, which is all that `data` needs to hold. `out` must be zeroed. */
struct pyro_error *name_table_read_head(const void *data, size_t len, struct name_table *out);

/** The same for what lies inside the head's framing and checksum. */
struct pyro_error *name_table_decode_head(struct reader content, struct name_table *out);
void name_table_deinit(struct name_table *table);

/** Checks every page of a whole table. More than `limit` bytes, once inflated, is PYRO_ERROR_LIMIT.
 */
struct pyro_error *name_table_check(const struct name_table *table, const void *data, size_t len,
                                    size_t limit, struct name_coverage *out);

/** Finds the address of a stored frame, and the page that may name it. False if there is none. */
bool name_table_locate(const struct name_table *table, uint64_t file_offset, uint64_t *elf_vaddr,
                       size_t *page);

// A page.

struct name_function {
    const char *name, *file;
    uint32_t start_line;
};

/** A function, and where it was inlined. */
struct name_call {
    uint32_t function;
    uint32_t caller, caller_line; // a call's index plus one; 0 if it was not inlined
    uint32_t depth;               // 1 if it was not inlined
};

struct name_range {
    uint64_t start, end;
    uint32_t call, line;
};

struct name_page {
    struct buf content; // the strings lie in it
    VEC(struct name_function) functions;
    VEC(struct name_call) calls;
    VEC(struct name_range) ranges; // by rising address
};

/** Inflates and decodes a page's bytes. `out` must be zeroed. */
struct pyro_error *name_page_read(const void *data, size_t len, struct name_page *out);

/** Decodes page->content. */
struct pyro_error *name_page_decode(struct name_page *page);
void name_page_deinit(struct name_page *page);

/** The frames' strings live as long as the page. False if it has no name for this address. */
bool name_page_describe(const struct name_page *page, uint64_t elf_vaddr,
                        struct source_frames *out);

/** Returns how much memory it holds. */
size_t name_page_bytes(const struct name_page *page);
