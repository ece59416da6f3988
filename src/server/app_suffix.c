#include "server/app_suffix.h"

#include <string.h>

// The first is the default. Of two that stand for a type, the earlier is the one that is listed.
// `also` has the names from pprof and JFR: old .NET puts every type under process_cpu or wall, and
// 0.37 showed the samples of Node.js as cpu, and Java's monitors and parks together as lock_*.
// clang-format off
static const struct app_suffix suffixes[] = {
    {"cpu", "process_cpu", "cpu", "nanoseconds", "samples",
     {":cpu", ":itimer", ":ctimer", "process_cpu:samples", "wall:samples", "wall:sample"}},
    {"itimer", "process_cpu", "cpu", "nanoseconds", "samples", {"process_cpu:samples"}},
    {"wall", "wall", "wall", "nanoseconds", "samples", {":wall", "wall:samples"}},
    {"seconds", "wall", "wall", "nanoseconds", "samples", {"wall:samples"}},
    {"milliseconds", "wall", "wall", "nanoseconds", "samples", {"wall:samples"}},
    {"microseconds", "wall", "wall", "nanoseconds", "samples", {"wall:samples"}},
    {"nanoseconds", "wall", "wall", "nanoseconds", "samples", {"wall:samples"}},

    {"inuse_objects", "memory", "inuse_objects", "count", "objects",
     {":inuse_objects", "memory:objects"}},
    {"inuse_space", "memory", "inuse_space", "bytes", "bytes", {":inuse_space", "memory:space"}},
    {"alloc_objects", "memory", "alloc_objects", "count", "objects",
     {":alloc_objects", ":alloc_samples"}},
    {"alloc_space", "memory", "alloc_space", "bytes", "bytes", {":alloc_space", ":alloc_size"}},
    {"alloc", "memory", "alloc_objects", "count", "objects"},
    {"alloc_in_new_tlab_objects", "memory", "alloc_in_new_tlab_objects", "count", "objects"},
    {"alloc_in_new_tlab_bytes", "memory", "alloc_in_new_tlab_bytes", "bytes", "bytes"},
    {"alloc_outside_tlab_objects", "memory", "alloc_outside_tlab_objects", "count", "objects"},
    {"alloc_outside_tlab_bytes", "memory", "alloc_outside_tlab_bytes", "bytes", "bytes"},
    {"live", "memory", "live", "count", "objects"},
    {"bytes", "memory", "samples", "bytes", "bytes"},

    {"goroutines", "goroutine", "goroutines", "count", "goroutines",
     {"goroutines:goroutine", "goroutine:goroutine"}},
    {"mutex_count", "mutex", "contentions", "count", "lock_samples", {":lock_count"}},
    {"mutex_duration", "mutex", "delay", "nanoseconds", "lock_nanoseconds", {":lock_time"}},
    {"block_count", "block", "contentions", "count", "lock_samples"},
    {"block_duration", "block", "delay", "nanoseconds", "lock_nanoseconds"},
    {"lock_count", "block", "contentions", "count", "lock_samples", {"mutex:contentions"}},
    {"lock_duration", "block", "delay", "nanoseconds", "lock_nanoseconds", {"mutex:delay"}},
    {"lock", "block", "contentions", "count", "lock_samples"},
    {"exceptions", "exceptions", "samples", "count", "exceptions", {":exception"}},
};
// clang-format on

enum {
    RANK_OWN_NAME = 1,
    RANK_EXACT = RANK_OWN_NAME + ARRAY_LEN(suffixes[0].also) + 1
};

const struct app_suffix *app_suffix_find(const char *text)
{
    for (size_t i = 0; i < ARRAY_LEN(suffixes); i++)
        if (!strcmp(text, suffixes[i].text))
            return &suffixes[i];
    return NULL;
}

const struct app_suffix *app_suffix_cut(char *app)
{
    char *dot = strrchr(app, '.');
    const struct app_suffix *suffix = dot && dot > app ? app_suffix_find(dot + 1) : NULL;
    if (!suffix)
        return &suffixes[0];
    *dot = '\0';
    return suffix;
}

static bool matches(const char *pattern, const struct profile_type *type)
{
    size_t name_len = strcspn(pattern, ":");
    return (!name_len || (!strncmp(pattern, type->name, name_len) && !type->name[name_len])) &&
           !strcmp(pattern + name_len + 1, type->sample_type);
}

static int rank_in_table(const struct app_suffix *suffix, const struct profile_type *type)
{
    if (!strcmp(suffix->name, type->name) && !strcmp(suffix->sample_type, type->sample_type))
        return RANK_EXACT;
    // 0.37 had one pair of apps for all that a JVM waits for.
    bool joins = !strncmp(suffix->text, "lock_", strlen("lock_"));
    for (size_t i = 0; i < ARRAY_LEN(suffix->also) && suffix->also[i]; i++)
        if (matches(suffix->also[i], type))
            return joins ? RANK_EXACT : RANK_EXACT - 1 - (int)i;
    return 0;
}

int app_suffix_rank(const char *suffix, const struct profile_type *type)
{
    const struct app_suffix *known = app_suffix_find(suffix);
    int rank = known ? rank_in_table(known, type) : 0;
    return rank ?: !strcmp(suffix, type->sample_type) ? RANK_OWN_NAME : 0;
}

const char *app_suffix_of(const struct profile_type *type)
{
    for (size_t i = 0; i < ARRAY_LEN(suffixes); i++)
        if (rank_in_table(&suffixes[i], type))
            return suffixes[i].text;
    return type->sample_type;
}
