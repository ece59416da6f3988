// The one in-memory profile, which collectors and readers fill and writers and the store consume.
//
// Everything in it is interned by content and named by a dense 32-bit id, so equal stacks with
// equal labels are one sample. Id 0 is always the empty thing: "", no mapping, no function, a
// location that says nothing, the empty stack, no labels. Pointers that accessors return stay valid
// as long as the profile, except those to sample values.
//
// Running out of memory sticks: the profile_add_*() call returns 0, and profile_error() reports it.
// Threads: one at a time while it changes; any number of readers.
#pragma once

#include "base/error.h"
#include "base/intern.h"

/** Frames by which a profile accounts for itself. */
#define FRAME_LOST "[lost]"           // samples that were taken but dropped
#define FRAME_TRUNCATED "[truncated]" // stands for the callers that could not be found
#define FRAME_UNSAMPLED "[unsampled]" // CPU time that the kernel counted but no sample covers
#define FRAME_UNKNOWN "[unknown]"     // an address in no file

/** The `file` of the mapping that holds kernel frames. */
#define MAPPING_KERNEL "[kernel.kallsyms]"

/** A column of values, such as cpu/nanoseconds. Both are string ids. */
struct value_type {
    uint32_t type, unit;
};

/** A loaded part of a binary. Its byte `file_offset` is at address `start`. */
struct mapping {
    uint64_t start, limit, file_offset;
    uint32_t file, build_id; // string ids; the build id is lower-case hex
};

struct function {
    uint32_t name;        // string id; as displayed
    uint32_t system_name; // string id; as in the binary, when that differs
    uint32_t file;        // string id
    uint32_t start_line;
};

struct line {
    uint32_t function, line;
};

/** A place in the code. Without lines it has not been named. */
struct location {
    uint64_t address;
    uint32_t mapping, line_count;
    struct line lines[]; // innermost inlined function first, the real caller last
};

/** A text label has a `text`; a numeric one has `number` and perhaps a `unit`. */
struct label {
    int64_t number;
    uint32_t key, text, unit; // string ids
    uint32_t zero;            // fills what would be padding, as labels are compared by their bytes
};

/** The labels that tell a sample's thread. The name is text and the id a number. */
#define LABEL_THREAD_NAME "thread_name"
#define LABEL_THREAD_ID "thread_id"

struct sample {
    uint32_t stack, labels;
};

struct pyro_profile {
    VEC(struct value_type) types; // add them all before the first sample
    uint32_t default_type;        // string id of a type's name; 0 means the last
    struct value_type period_type;
    int64_t period;
    int64_t time_ns, duration_ns; // the start, since the Unix epoch; 0 when unknown
    VEC(uint32_t) comments;       // string ids

    // Read these through the functions below. intern_count() gives their sizes, id 0 included.
    struct intern strings, mappings, functions, locations, stacks, label_sets, samples;
    VEC(int64_t) values; // one row of types.len per sample
    bool failed;

    struct pyro_value_type *public_types; // one allocation, made when the public API needs it
};

struct pyro_error *profile_create(struct pyro_profile **out);
void profile_destroy(struct pyro_profile *profile);
DEFINE_RELEASE(profile_release, struct pyro_profile, profile_destroy)

/** Returns the out-of-memory error if any addition has failed. */
struct pyro_error *profile_error(const struct pyro_profile *profile);

void profile_add_type(struct pyro_profile *profile, const char *type, const char *unit);
uint32_t profile_add_text(struct pyro_profile *profile, const char *text, size_t len);
uint32_t profile_add_string(struct pyro_profile *profile, const char *text);

/** For text from outside: what is not UTF-8 is replaced, and NULL is "". */
uint32_t profile_add_repaired(struct pyro_profile *profile, const char *text);

uint32_t profile_add_mapping(struct pyro_profile *profile, struct mapping mapping);
uint32_t profile_add_function(struct pyro_profile *profile, struct function function);
uint32_t profile_add_location(struct pyro_profile *profile, uint32_t mapping, uint64_t address,
                              const struct line *lines, size_t line_count);

/** Returns the location of a frame of which only the name is known. */
uint32_t profile_add_named_location(struct pyro_profile *profile, const char *name, size_t len);

/** `locations` is leaf first. */
uint32_t profile_add_stack(struct pyro_profile *profile, const uint32_t *locations, size_t depth);

/** Sorts `labels` in place, so that their order does not matter. */
uint32_t profile_add_labels(struct pyro_profile *profile, struct label *labels, size_t count);

/** Adds one value per type to the sample of this stack and label set. Sums saturate. */
void profile_add_sample(struct pyro_profile *profile, uint32_t stack, uint32_t labels,
                        const int64_t *values);

/** Returns the column that a viewer shows first. The profile must have a type. */
size_t profile_default_column(const struct pyro_profile *profile);

/** Finds a column by its type's name; NULL gives the default. The error lists the names there are.
 */
struct pyro_error *profile_find_column(const struct pyro_profile *profile, const char *type,
                                       size_t *column);

int64_t profile_total(const struct pyro_profile *profile, size_t column);

static inline const char *profile_string(const struct pyro_profile *profile, uint32_t id)
{
    return intern_data(&profile->strings, id);
}

static inline const struct mapping *profile_mapping(const struct pyro_profile *profile, uint32_t id)
{
    return intern_data(&profile->mappings, id);
}

static inline const struct function *profile_function(const struct pyro_profile *profile,
                                                      uint32_t id)
{
    return intern_data(&profile->functions, id);
}

static inline const struct location *profile_location(const struct pyro_profile *profile,
                                                      uint32_t id)
{
    return intern_data(&profile->locations, id);
}

/** Returns a location's `line_count`, with one read from memory less. */
static inline size_t profile_line_count(const struct pyro_profile *profile, uint32_t location)
{
    return (intern_len(&profile->locations, location) - sizeof(struct location)) /
           sizeof(struct line);
}

/** Returns location ids, leaf first. */
static inline const uint32_t *profile_stack(const struct pyro_profile *profile, uint32_t id,
                                            size_t *depth)
{
    *depth = intern_len(&profile->stacks, id) / sizeof(uint32_t);
    return intern_data(&profile->stacks, id);
}

static inline const struct label *profile_labels(const struct pyro_profile *profile, uint32_t id,
                                                 size_t *count)
{
    *count = intern_len(&profile->label_sets, id) / sizeof(struct label);
    return intern_data(&profile->label_sets, id);
}

/** Samples are numbered from 0, and unlike the other ids 0 is an ordinary one. */
static inline uint32_t profile_sample_count(const struct pyro_profile *profile)
{
    return intern_count(&profile->samples);
}

static inline const struct sample *profile_sample(const struct pyro_profile *profile,
                                                  uint32_t index)
{
    return intern_data(&profile->samples, index);
}

/** Returns one value per type, valid until the next sample is added. */
static inline int64_t *profile_values(const struct pyro_profile *profile, uint32_t index)
{
    return profile->values.items + (size_t)index * profile->types.len;
}

/** Returns where in its binary a location lies. */
static inline uint64_t location_file_offset(const struct location *location,
                                            const struct mapping *mapping)
{
    return location->address - mapping->start + mapping->file_offset;
}
