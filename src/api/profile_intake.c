#include "api/profile_intake.h"

#include <string.h>

struct pyro_error *profile_intake_recall(struct profile_intake *intake,
                                         const struct pyro_profile *original)
{
    intake->original = original;
    for (uint32_t id = 0; id < intern_count(&original->functions); id++) {
        struct function key = *profile_function(original, id);
        uint32_t start_line = key.start_line;
        key.start_line = 0;
        uint32_t at = intern_add(&intake->functions, &key, sizeof key);
        if (at == INTERN_NONE ||
            (at == intake->start_lines.len && !vec_push(&intake->start_lines, start_line)))
            return error_no_memory();
    }
    return NULL;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static uint32_t original_string(const struct profile_intake *intake, const char *text)
{
    return text && *text ? intern_find(&intake->original->strings, text, strlen(text)) : 0;
}

static uint32_t recall_start_line(const struct profile_intake *intake,
                                  const struct pyro_frame *frame)
{
    if (!intake->original)
        return 0;
    struct function key = {original_string(intake, frame->name),
                           original_string(intake, frame->system_name),
                           original_string(intake, frame->file)};
    uint32_t at = intern_find(&intake->functions, &key, sizeof key);
    return at == INTERN_NONE ? 0 : intake->start_lines.items[at];
}

// A binary whose layout is unknown is taken to span every address.
static struct mapping recall_layout(const struct profile_intake *intake,
                                    const struct pyro_frame *frame)
{
    const struct pyro_profile *original = intake->original;
    uint32_t file = original ? original_string(intake, frame->module) : 0;
    uint32_t build_id = original ? original_string(intake, frame->build_id) : 0;
    for (uint32_t id = 1; original && id < intern_count(&original->mappings); id++) {
        const struct mapping *mapping = profile_mapping(original, id);
        if (mapping->build_id == build_id && mapping->file == file &&
            frame->address >= mapping->start && frame->address < mapping->limit)
            return *mapping;
    }
    return (struct mapping){.limit = UINT64_MAX};
}

static uint32_t add_mapping(struct profile_intake *intake, const struct pyro_frame *frame)
{
    struct mapping mapping = recall_layout(intake, frame);
    mapping.file = profile_add_repaired(intake->profile, frame->module);
    mapping.build_id = profile_add_repaired(intake->profile, frame->build_id);
    return mapping.file || mapping.build_id ? profile_add_mapping(intake->profile, mapping) : 0;
}

static struct line add_line(struct profile_intake *intake, const struct pyro_frame *frame)
{
    struct function function = {.start_line = recall_start_line(intake, frame)};
    function.name = profile_add_repaired(intake->profile, frame->name);
    function.system_name = profile_add_repaired(intake->profile, frame->system_name);
    function.file = profile_add_repaired(intake->profile, frame->file);
    return (struct line){profile_add_function(intake->profile, function), frame->line};
}

// The frame that it was inlined into may have been dropped.
static bool shares_location(const struct pyro_frame *frame, const struct pyro_frame *caller)
{
    return frame->is_inlined && frame->address == caller->address &&
           !strcmp(or_empty(frame->module), or_empty(caller->module));
}

static bool add_locations(struct profile_intake *intake, const struct pyro_frame *frames,
                          size_t count)
{
    intake->stack.len = intake->lines.len = 0;
    for (size_t i = 0; i < count; i++) {
        struct line line = add_line(intake, &frames[i]);
        if ((line.function || line.line) && !vec_push(&intake->lines, line))
            return false;
        if (i + 1 < count && shares_location(&frames[i], &frames[i + 1]))
            continue;
        uint32_t location =
            profile_add_location(intake->profile, add_mapping(intake, &frames[i]),
                                 frames[i].address, intake->lines.items, intake->lines.len);
        if (!vec_push(&intake->stack, location))
            return false;
        intake->lines.len = 0;
    }
    return true;
}

// Of two with one name the later wins. pprof has no way to hold an empty value.
static bool set_text_label(struct profile_intake *intake, const char *name, const char *value)
{
    if (!*or_empty(name) || !*or_empty(value))
        return true;
    struct label label = {.key = profile_add_repaired(intake->profile, name)};
    label.text = profile_add_repaired(intake->profile, value);
    vec_each (earlier, &intake->labels) {
        if (earlier->key == label.key && earlier->text) {
            *earlier = label;
            return true;
        }
    }
    return vec_push(&intake->labels, label);
}

static bool add_labels(struct profile_intake *intake, const struct pyro_sample *sample)
{
    for (size_t i = 0; i < sample->tag_count; i++)
        if (!set_text_label(intake, sample->tags[i].name, sample->tags[i].value))
            return false;
    if (!set_text_label(intake, LABEL_THREAD_NAME, sample->thread_name))
        return false;
    return !sample->thread_id ||
           vec_push(&intake->labels,
                    (struct label){.number = (int64_t)sample->thread_id,
                                   .key = profile_add_string(intake->profile, LABEL_THREAD_ID)});
}

struct pyro_error *profile_intake_add(struct profile_intake *intake,
                                      const struct pyro_sample *sample)
{
    if (!sample->values || (sample->frame_count && !sample->frames) ||
        (sample->tag_count && !sample->tags))
        return error_new(PYRO_ERROR_INVALID,
                         "a sample needs its values, and the frames and tags that it counts");
    if (!add_locations(intake, sample->frames, sample->frame_count) || !add_labels(intake, sample))
        return error_no_memory();
    struct pyro_profile *profile = intake->profile;
    uint32_t stack = profile_add_stack(profile, intake->stack.items, intake->stack.len);
    uint32_t labels = profile_add_labels(profile, intake->labels.items, intake->labels.len);
    intake->labels.len = 0;
    profile_add_sample(profile, stack, labels, sample->values);
    return profile_error(profile);
}

void profile_intake_deinit(struct profile_intake *intake)
{
    vec_deinit(&intake->labels);
    vec_deinit(&intake->stack);
    vec_deinit(&intake->lines);
    intern_deinit(&intake->functions);
    vec_deinit(&intake->start_lines);
}
