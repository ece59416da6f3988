#include "format/jfr/stacks.h"

#include "format/bounds.h"

void jfr_stacks_deinit(struct jfr_stacks *stacks)
{
    map_deinit(&stacks->stack_of_key);
    map_deinit(&stacks->function_of_key);
    vec_deinit(&stacks->frames);
    buf_deinit(&stacks->name);
}

// Agents unpack these under a new name in every process.
static const char *plain_library_name(struct text name)
{
    static const char *const libraries[][2] = {
        {"libzstd-jni-", "libzstd-jni-_.so"},
        {"libasyncProfiler-", "libasyncProfiler-_.so"},
        {"amazonCorrettoCryptoProvider", "libamazonCorrettoCryptoProvider_.so"},
    };
    if (!text_ends_with(name, ".so") && !text_ends_with(name, ".so (deleted)"))
        return NULL;
    for (size_t i = 0; i < ARRAY_LEN(libraries); i++)
        if (text_find(name, libraries[i][0]))
            return libraries[i][1];
    return NULL;
}

void jfr_normalise_class(struct buf *name)
{
    static const struct {
        const char *mark;
        const char *serial; // the characters that may follow it to the end; NULL for any
    } generated[] = {
        {"$$EnhancerBySpringCGLIB$$"},
        {"$$Lambda", HEX_DIGITS "x$+./"},
        {"/reflect/GeneratedMethodAccessor", DIGITS},
    };
    struct text text = text_of(buf_str(name));
    const char *library = plain_library_name(text);
    if (library) {
        name->len = 0;
        buf_puts(name, library);
        return;
    }
    for (size_t i = 0; i < ARRAY_LEN(generated); i++) {
        const char *mark = text_find(text, generated[i].mark);
        if (!mark)
            continue;
        size_t kept = (size_t)(mark - text.data) + strlen(generated[i].mark);
        if (!generated[i].serial || text_is_made_of(text_after(text, kept), generated[i].serial)) {
            name->len = kept;
            buf_u8(name, '_');
            return;
        }
    }
}

// Returns 0 if the chunk lacks the method.
static uint32_t add_function(struct jfr_stacks *stacks, struct jfr_chunk *chunk,
                             const struct jfr_record *frame, struct pyro_profile *profile)
{
    struct jfr_record method;
    struct buf *name = &stacks->name;
    name->len = 0;
    if (!jfr_follow(chunk, frame, JFR_METHOD, &method))
        return 0;
    jfr_text(chunk, &method, JFR_TYPE, name); // native code has its library here, or nothing
    jfr_normalise_class(name);
    if (name->len)
        buf_u8(name, '.');
    jfr_text(chunk, &method, JFR_NAME, name);
    struct function function = {.name = profile_add_string(profile, buf_str(name))};
    profile->failed |= name->failed;
    return profile_add_function(profile, function);
}

static struct pyro_error *push_frame(struct jfr_stacks *stacks, struct jfr_chunk *chunk,
                                     const struct jfr_record *frame, struct pyro_profile *profile)
{
    struct map_entry *known = map_put(&stacks->function_of_key, jfr_number(frame, JFR_METHOD));
    if (!known)
        return error_no_memory();
    if (!known->number)
        known->number = add_function(stacks, chunk, frame, profile) + UINT64_C(1);
    uint64_t number = jfr_number(frame, JFR_LINE_NUMBER); // -1 where there is none
    struct line line = {(uint32_t)(known->number - 1), number <= INT32_MAX ? (uint32_t)number : 0};
    uint32_t location = line.function ? profile_add_location(profile, 0, 0, &line, 1) : 0;
    return vec_push(&stacks->frames, location) ? NULL : error_no_memory();
}

// In frames, which take four bytes each. Many methods can share one class with a long name.
static size_t size_of_tables(const struct pyro_profile *profile)
{
    return (profile->strings.key_bytes + profile->locations.key_bytes) / sizeof(uint32_t);
}

static struct pyro_error *read_frames(struct jfr_stacks *stacks, struct jfr_chunk *chunk,
                                      const struct jfr_record *trace, struct pyro_profile *profile,
                                      size_t *frames_left)
{
    stacks->frames.len = 0;
    const struct jfr_field *field = trace->fields[JFR_FRAMES];
    if (!field || !field->is_array || field->is_pooled)
        return corrupt("its stack trace has no array of frames");
    struct reader in = {chunk->recording, chunk->end, trace->values[JFR_FRAMES]};
    for (uint64_t left = jfr_read_varint(&in); left; left--) {
        struct jfr_record frame;
        jfr_read_value(chunk, &in, field->class, &frame);
        if (in.failed)
            return jfr_fault(chunk, "stack trace", trace->values[JFR_FRAMES]);
        size_t before = size_of_tables(profile);
        TRY(push_frame(stacks, chunk, &frame, profile));
        TRY(spend(frames_left, 1 + size_of_tables(profile) - before, "frames and names"));
    }
    if (!jfr_number(trace, JFR_TRUNCATED))
        return NULL;
    uint32_t root = profile_add_named_location(profile, FRAME_TRUNCATED, strlen(FRAME_TRUNCATED));
    return vec_push(&stacks->frames, root) ? NULL : error_no_memory();
}

struct pyro_error *jfr_stack_of(struct jfr_stacks *stacks, struct jfr_chunk *chunk,
                                const struct jfr_record *event, struct pyro_profile *profile,
                                size_t *frames_left, uint32_t *stack)
{
    struct map_entry *known = map_put(&stacks->stack_of_key, jfr_number(event, JFR_STACK_TRACE));
    if (!known)
        return error_no_memory();
    struct jfr_record trace;
    if (!known->number && jfr_follow(chunk, event, JFR_STACK_TRACE, &trace)) {
        TRY(read_frames(stacks, chunk, &trace, profile, frames_left));
        known->number = profile_add_stack(profile, stacks->frames.items, stacks->frames.len) + 1;
    }
    *stack = known->number ? (uint32_t)known->number - 1 : INTERN_NONE;
    return NULL;
}
