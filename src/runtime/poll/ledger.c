#include "runtime/poll/ledger.h"

#include <string.h>

#include "base/clock.h"

// Ever-new stacks must not use up memory.
enum {
    MAX_BYTES = 32 << 20,
    MAX_SAMPLES = 250 * 1000,
    MAX_FRAMES = 64 * 1024,
    MAX_LABELS = 128,
};

struct placed_frame {
    struct runtime_frame key;
    uint32_t location;
};

struct pyro_error *ledger_open(struct ledger *ledger)
{
    if (ledger->profile)
        return NULL;
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(profile_create(&profile));
    profile_add_type(profile, "samples", "count");
    profile_add_type(profile, ledger->kind == PYRO_CPU ? "cpu" : "wall", "nanoseconds");
    TRY(profile_error(profile));
    profile->period_type = profile->types.items[1];
    profile->default_type = profile->period_type.type;
    profile->period = ledger->period_ns;
    profile->time_ns = clock_wall_ns();
    ledger->profile = TAKE(profile);
    return NULL;
}

static void forget_frames(struct ledger *ledger)
{
    intern_deinit(&ledger->frames);
    vec_deinit(&ledger->locations);
}

void ledger_deinit(struct ledger *ledger)
{
    profile_destroy(TAKE(ledger->profile));
    forget_frames(ledger);
    vec_deinit(&ledger->path);
    vec_deinit(&ledger->latest);
}

static uint32_t location_of(struct pyro_profile *profile, const struct named_frame *named)
{
    struct function function = {.name = profile_add_repaired(profile, named->name),
                                .file = profile_add_string(profile, named->file),
                                .start_line = named->first_line};
    struct line line = {profile_add_function(profile, function), named->line};
    return profile_add_location(profile, 0, 0, &line, 1);
}

static uint32_t location_of_name(struct pyro_profile *profile, const char *name)
{
    return location_of(profile, &(struct named_frame){name, ""});
}

// Gives 0 if the frame's code is gone.
static uint32_t look_up(struct ledger *ledger, struct runtime *runtime,
                        const struct runtime_frame *key)
{
    uint32_t id = intern_find(&ledger->frames, key, sizeof *key);
    if (id != INTERN_NONE)
        return ledger->locations.items[id];
    struct named_frame named;
    if (!runtime_name(runtime, key, &named))
        return 0;
    uint32_t location = location_of(ledger->profile, &named);
    if (ledger->locations.len >= MAX_FRAMES)
        forget_frames(ledger);
    if (vec_reserve(&ledger->locations, 1) &&
        intern_add(&ledger->frames, key, sizeof *key) != INTERN_NONE)
        ledger->locations.items[ledger->locations.len++] = location;
    return location;
}

// Most frames are where they were in the last stack, which is quicker to see than to look up.
static uint32_t locate(struct ledger *ledger, const struct account_holder *holder,
                       const struct runtime_frame *frame, struct placed_frame *latest)
{
    struct runtime_frame key = *frame;
    key.anchor = holder->serial; // an anchor says nothing of a name, and the runtime does
    if (!latest->location || memcmp(&latest->key, &key, sizeof key) != 0)
        *latest = (struct placed_frame){key, look_up(ledger, holder->runtime, &key)};
    return latest->location ?: location_of_name(ledger->profile, FRAME_UNKNOWN);
}

static bool make_room(struct ledger *ledger, size_t depth)
{
    while (ledger->latest.len < depth)
        if (!vec_push(&ledger->latest, (struct placed_frame){0}))
            return false;
    return vec_reserve(&ledger->path, depth + 2);
}

// Of two text labels with one name, the later wins.
static void set_label(struct pyro_profile *profile, struct label *labels, size_t *count,
                      const char *name, const char *value)
{
    struct label label = {.key = profile_add_repaired(profile, name),
                          .text = profile_add_repaired(profile, value)};
    size_t at = 0;
    while (at < *count && labels[at].key != label.key)
        at++;
    if (!label.text && at < *count)
        labels[at] = labels[--*count];
    else if (label.text && at < MAX_LABELS) {
        labels[at] = label;
        *count = MAX(*count, at + 1);
    }
}

static uint32_t labels_of(struct pyro_profile *profile, const struct account_holder *holder)
{
    struct label labels[MAX_LABELS];
    size_t count = 0;
    if (holder->thread_name) {
        labels[count++] = (struct label){.key = profile_add_string(profile, LABEL_THREAD_ID),
                                         .number = holder->tid};
        set_label(profile, labels, &count, LABEL_THREAD_NAME, holder->thread_name);
    }
    const char *tags = (const char *)holder->tags.data;
    for (size_t at = 0; at < holder->tags.len;) {
        const char *name = tags + at, *value = name + strlen(name) + 1;
        set_label(profile, labels, &count, name, value);
        at = (size_t)(value - tags) + strlen(value) + 1;
    }
    return count ? profile_add_labels(profile, labels, count) : 0;
}

static bool is_full(const struct pyro_profile *profile)
{
    return profile->stacks.key_bytes + profile->strings.key_bytes + profile->label_sets.key_bytes >=
               MAX_BYTES ||
           profile_sample_count(profile) >= MAX_SAMPLES ||
           intern_count(&profile->locations) >= MAX_SAMPLES;
}

static struct account account_of_lost(struct pyro_profile *profile)
{
    return (struct account){
        profile_add_stack(profile, &(uint32_t){location_of_name(profile, FRAME_LOST)}, 1)};
}

// The path has room for one more.
static struct account account_of_path(struct pyro_profile *profile,
                                      const struct account_holder *holder, uint32_t *path,
                                      size_t depth)
{
    if (holder->process_name)
        path[depth++] = location_of_name(profile, holder->process_name);
    return (struct account){profile_add_stack(profile, path, depth), labels_of(profile, holder)};
}

struct account ledger_account(struct ledger *ledger, const struct account_holder *holder,
                              const struct runtime_stack *stack)
{
    struct pyro_profile *profile = ledger->profile;
    if (is_full(profile) || !make_room(ledger, stack->frames.len))
        return account_of_lost(profile);
    uint32_t *path = ledger->path.items;
    size_t depth = 0;
    bool is_truncated = stack->is_truncated;
    size_t height = stack->frames.len;
    vec_each (frame, &stack->frames) {
        struct placed_frame *latest = &ledger->latest.items[--height];
        if (frame->flags & RUNTIME_FRAME_IS_HIDDEN)
            continue;
        if (depth < ledger->max_depth)
            path[depth++] = locate(ledger, holder, frame, latest);
        else
            is_truncated = true;
    }
    if (is_truncated)
        path[depth++] = location_of_name(profile, FRAME_TRUNCATED);
    return account_of_path(profile, holder, path, depth);
}

struct account ledger_named_account(struct ledger *ledger, const struct account_holder *holder,
                                    const char *name)
{
    if (is_full(ledger->profile))
        return account_of_lost(ledger->profile);
    uint32_t path[2] = {location_of_name(ledger->profile, name)};
    return account_of_path(ledger->profile, holder, path, 1);
}

void ledger_add(struct ledger *ledger, struct account account, int64_t samples, int64_t ns)
{
    if (account.stack && (samples || ns))
        profile_add_sample(ledger->profile, account.stack, account.labels,
                           (int64_t[]){samples, ns});
}

struct pyro_error *ledger_take(struct ledger *ledger, struct pyro_profile **out)
{
    TRY(ledger_open(ledger));
    AUTO(profile_release) struct pyro_profile *profile = TAKE(ledger->profile);
    forget_frames(ledger);
    ledger->latest.len = 0;
    TRY(profile_error(profile));
    profile->duration_ns = MAX(0, clock_wall_ns() - profile->time_ns);
    *out = TAKE(profile);
    return NULL;
}
