#include "inproc/lock_filter.h"

#include <string.h>

#include "profile/rewrite.h"

enum {
    FRAMES_TO_SEARCH = 12 // a debug build of parking_lot has about half as many below its lock
};

// The slow paths of the locks of Rust's standard library, and then of parking_lot.
static const char *const slow_paths[] = {
    "lock_contended",   "read_contended",       "write_contended",
    "lock_slow",        "lock_shared_slow",     "lock_exclusive_slow",
    "wait_for_readers", "lock_upgradable_slow", "upgrade_slow",
};

struct short_name {
    char text[64];
};

/** Returns "lock" for "ns::Mutex<a::b>::lock(c::d)". */
static struct short_name short_name_of(const char *name)
{
    const char *start = name;
    int nesting = 0;
    for (const char *c = name; *c; c++) {
        nesting += (*c == '<' || *c == '(') - (*c == '>' || *c == ')');
        if (nesting == 0 && c[0] == ':' && c[1] == ':' && c[2] != '<')
            start = c + 2;
    }
    struct short_name result = {0};
    size_t len = strcspn(start, "<(:. "); // the compiler's clones end in .cold and the like
    memcpy(result.text, start, MIN(len, sizeof result.text - 1));
    return result;
}

// As in "mutex_lock" and "WriteLock", but not "block_on", "unlock" or "lockstep".
static bool has_word_lock(const char *name)
{
    for (const char *at = name; (at = strcasestr(at, "lock")); at++) {
        bool begins = at == name || at[-1] == '_' || at[0] == 'L';
        if (begins && !(at[4] >= 'a' && at[4] <= 'z'))
            return true;
    }
    return false;
}

static bool is_slow_path(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(slow_paths); i++)
        if (strcmp(name, slow_paths[i]) == 0)
            return true;
    return false;
}

// A lock that we do not know must say so in the function that calls the futex's wrappers. Further
// up, "lock" may be any caller of a condition variable.
static bool waits_for_lock(const struct pyro_profile *profile, uint32_t stack)
{
    size_t depth, searched = 0;
    const uint32_t *locations = profile_stack(profile, stack, &depth);
    bool only_wrappers_below = true;
    for (size_t i = 0; i < depth && searched < FRAMES_TO_SEARCH; i++) {
        const struct location *location = profile_location(profile, locations[i]);
        if (location->line_count == 0) {
            only_wrappers_below = false;
            searched++;
        }
        for (uint32_t j = 0; j < location->line_count; j++, searched++) {
            uint32_t id = profile_function(profile, location->lines[j].function)->name;
            struct short_name name = short_name_of(profile_string(profile, id));
            if (is_slow_path(name.text) || (only_wrappers_below && has_word_lock(name.text)))
                return true;
            only_wrappers_below &= strcasestr(name.text, "futex") != NULL;
        }
    }
    return false;
}

static bool is_mark(const struct pyro_profile *profile, const struct label *label)
{
    return strcmp(profile_string(profile, label->key), LABEL_FUTEX_WAIT) == 0;
}

static bool is_marked(const struct pyro_profile *profile, uint32_t label_set)
{
    size_t count;
    const struct label *labels = profile_labels(profile, label_set, &count);
    for (size_t i = 0; i < count; i++)
        if (is_mark(profile, &labels[i]))
            return true;
    return false;
}

static struct pyro_error *copy_unmarked(struct rewrite *rewrite, uint32_t index)
{
    const struct sample *sample = profile_sample(rewrite->from, index);
    size_t depth, label_count, kept = 0;
    const uint32_t *old_stack = profile_stack(rewrite->from, sample->stack, &depth);
    const struct label *old_labels = profile_labels(rewrite->from, sample->labels, &label_count);
    AUTO_FREE uint32_t *stack = calloc(depth + 1, sizeof *stack);
    AUTO_FREE struct label *labels = calloc(label_count + 1, sizeof *labels);
    if (!stack || !labels)
        return error_no_memory();

    for (size_t i = 0; i < depth; i++)
        stack[i] = rewrite_location(rewrite, old_stack[i]);
    for (size_t i = 0; i < label_count; i++)
        if (!is_mark(rewrite->from, &old_labels[i]))
            labels[kept++] = rewrite_label(rewrite, old_labels[i]);
    profile_add_sample(rewrite->to, profile_add_stack(rewrite->to, stack, depth),
                       profile_add_labels(rewrite->to, labels, kept),
                       profile_values(rewrite->from, index));
    return NULL;
}

struct pyro_error *lock_filter(struct pyro_profile *profile)
{
    bool any_marked = false;
    for (uint32_t id = 0; id < intern_count(&profile->label_sets); id++)
        any_marked |= is_marked(profile, id);
    if (!any_marked)
        return NULL;

    AUTO(rewrite_deinit) struct rewrite rewrite = {0};
    struct pyro_error *err = rewrite_init(&rewrite, profile);
    for (uint32_t i = 0; !err && i < profile_sample_count(profile); i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (!is_marked(profile, sample->labels) || waits_for_lock(profile, sample->stack))
            err = copy_unmarked(&rewrite, i);
    }
    return err ? err : rewrite_commit(&rewrite);
}
