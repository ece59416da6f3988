// Builds real programs in a temporary folder, and shows what the symbolizer calls their code.
#pragma once

#include "support/test.h"
#include "symbol/symbolizer.h"

/** What the call in the C sample's outer() is with DWARF. */
#define SAMPLE_FRAMES "outer sample.c:4 > middle sample.c:3 > inner sample.c:2"

/** Skips the test unless these programs, separated by spaces, exist. Else enters an empty folder.
 */
void workshop_enter(const char *programs);

/** Returns to the folder that the tests started in. */
void workshop_leave(void);

/** Returns formatted text. Like all text from here, it lives until the next workshop_enter(). */
PRINTF_LIKE(1, 2) const char *text(const char *format, ...);

/** Runs a shell command, which must succeed. Returns its output without the last newline. */
PRINTF_LIKE(1, 2) const char *shell(const char *format, ...);

void write_file(const char *path, const char *content);

/** Writes sample.c and builds "app" from it. Returns the address of the call in outer(). */
uint64_t build_sample(const char *compiler_and_flags);

/** Moves the debug information and symbols of "app" to "app.debug". */
void split_sample(void);

/** Returns the address of the first symbol that a regular expression matches whole. */
uint64_t address_of(const char *file, const char *symbol);

/** Returns the address of the call to mark() in the function whose symbol matches. */
uint64_t call_to_mark(const char *file, const char *symbol);

/** Returns where a file's debug file belongs below a root, and creates its folder. */
const char *build_id_path(const char *root, const char *file);

/** Opens a file as a process in our root would see it, or at `path` in the folder `root`. */
struct module *open_module(const char *file);
struct module *open_module_in(const char *root, const char *path);

DEFINE_RELEASE(symbolizer_release, struct symbolizer, symbolizer_destroy)

/** Its warnings go to warnings(). */
struct symbolizer *new_symbolizer(int64_t search_interval_ns);
const char *warnings(void);

/** Returns a location as text like SAMPLE_FRAMES. */
const char *location_text(const struct pyro_profile *profile, uint32_t id);

const char *frames_by(struct symbolizer *symbolizer, struct module *module, uint64_t address,
                      int64_t deadline_ns);

/** The same with a new symbolizer and no deadline. */
const char *frames_in(struct module *module, uint64_t address);
const char *frames_at(const char *file, uint64_t address);

/** Overwrites a file's bytes. */
void patch_file(const char *file, uint64_t offset, const void *bytes, size_t len);

/** Makes a file as sstrip would leave it. */
void remove_section_headers(const char *file);
