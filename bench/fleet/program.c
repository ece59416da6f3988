#include "program.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

// Functions lie in layers, and call those of the next. Most have one callee, and a few have many,
// of very unequal weight. So a profile has a hot core, and a tail that no other profile shares.
enum {
    LAYERS = 64,
    WIDTH = 160,
    FUNCTIONS = LAYERS * WIDTH,
    MOST_CALLEES = 8,
    LEAF_LINES = 3,
    SITES = MOST_CALLEES + LEAF_LINES, // the places in a function that a stack can have

    BRANCHING_PERCENT = 8,
    PASS_ODDS = 10,
    EARLY_PASS_ODDS = 30,
    EARLY_LAYERS = 4, // which all branch, as a server's routes do
    SPAN_PERCENT = 10,
    SAMPLES_PER_SPAN = 3,
    NEW_NAME_PERCENT = 10,
    HEAP_SAMPLING_BYTES = 512 << 10
};
#define PERIOD_NS (10 * NS_PER_MS)
#define TEXT_START UINT64_C(0x400000)
#define FUNCTION_BYTES 1024

struct routine {
    char name[96], file[112];
    uint64_t hash;
    unsigned callee_count;
    uint16_t callees[MOST_CALLEES];
    uint16_t stop_odds; // in 65,536, that a stack ends here
    uint8_t pass_odds;  // in 64, that it passes over a callee for the next
};

struct program {
    uint64_t seed;
    struct routine routines[FUNCTIONS];
};

uint64_t random_next(uint64_t *state)
{
    *state += UINT64_C(0xa0761d6478bd642f);
    __uint128_t product = (__uint128_t)*state * (*state ^ UINT64_C(0xe7037ed1a0b428db));
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static uint64_t mix(uint64_t one, uint64_t other)
{
    uint64_t state = random_next(&one) + other;
    return random_next(&state);
}

// Returns a number below `count`, and the more often a small one the higher `skew` is.
static unsigned pick_skewed(uint64_t *state, unsigned count, double skew)
{
    return (unsigned)(pow((double)(random_next(state) >> 11) * 0x1p-53, skew) * count);
}

static const char *word(uint64_t *state)
{
    static const char *const words[] = {
        "batch",  "buffer", "cache",  "cart",   "check", "client", "codec",  "commit",
        "config", "cursor", "decode", "encode", "event", "fetch",  "filter", "flush",
        "frame",  "handle", "header", "index",  "lease", "ledger", "limit",  "lookup",
        "merge",  "metric", "order",  "packet", "parse", "policy", "pool",   "price",
        "query",  "queue",  "reader", "record", "retry", "route",  "schema", "session",
        "shard",  "stream", "table",  "token",  "trace", "update", "verify", "writer"};
    return words[random_next(state) % ARRAY_LEN(words)];
}

static void name_routine(struct routine *routine, uint64_t seed, uint64_t *state)
{
    uint64_t package = mix(seed, pick_skewed(state, 200, 2));
    const char *module = word(&package), *folder = word(&package), *type = word(state);
    const char *verb = word(state), *object = word(state);
    snprintf(routine->name, sizeof routine->name, "example.com/%s/%s.(*%s).%s_%s%u", module, folder,
             type, verb, object, (unsigned)(routine->hash % 100));
    snprintf(routine->file, sizeof routine->file, "example.com/%s@v1.%u.0/%s/%s.go", module,
             (unsigned)(package % 40), folder, type);
}

struct program *program_create(uint64_t seed)
{
    struct program *program = calloc(1, sizeof *program);
    if (!program)
        return NULL;
    uint64_t state = program->seed = mix(seed, 0);
    for (unsigned id = 0; id < FUNCTIONS; id++) {
        struct routine *routine = &program->routines[id];
        unsigned layer = id / WIDTH;
        routine->hash = random_next(&state);
        name_routine(routine, program->seed, &state);
        bool branches = random_next(&state) % 100 < BRANCHING_PERCENT;
        routine->callee_count = layer < EARLY_LAYERS ? 5
                                : branches           ? 2 + pick_skewed(&state, MOST_CALLEES - 1, 2)
                                                     : 1;
        routine->pass_odds = layer < EARLY_LAYERS ? EARLY_PASS_ODDS : PASS_ODDS;
        for (unsigned i = 0; i < routine->callee_count; i++)
            routine->callees[i] = (uint16_t)((layer + 1) * WIDTH + pick_skewed(&state, WIDTH, 2.2));
        if (layer > 6 && random_next(&state) % 3 == 0)
            routine->stop_odds = (uint16_t)(random_next(&state) % (1100 * MIN(layer, 50)));
    }
    return program;
}

struct sampler {
    const struct program *program;
    struct sampling sampling;
    struct pyro_profile *profile;
    uint64_t state;
    uint32_t mapping;
    uint32_t functions[FUNCTIONS], locations[FUNCTIONS][SITES];
};

static uint32_t add_function(struct sampler *sampler, unsigned id, const char *suffix)
{
    const struct routine *routine = &sampler->program->routines[id];
    char name[sizeof routine->name + 32];
    snprintf(name, sizeof name, "%s%s", routine->name, suffix);
    uint32_t text = profile_add_string(sampler->profile, name);
    return profile_add_function(
        sampler->profile,
        (struct function){text, text, profile_add_string(sampler->profile, routine->file),
                          (uint32_t)(routine->hash >> 8) % 900});
}

// `new_name` is 0 for the function itself, or else makes it another.
static uint32_t add_location(struct sampler *sampler, unsigned id, unsigned site, uint64_t new_name)
{
    uint64_t hash = sampler->program->routines[id].hash, deploy = sampler->sampling.deploy;
    char suffix[32] = "";
    uint32_t function = sampler->functions[id];
    if (new_name) {
        snprintf(suffix, sizeof suffix, "$%" PRIx64, new_name);
        function = add_function(sampler, id, suffix);
    } else if (!function) {
        uint64_t renamings = (deploy + (hash >> 16) % 400) / 400;
        if (renamings && id >= 10 * WIDTH)
            snprintf(suffix, sizeof suffix, "V%" PRIu64, renamings + 1);
        function = sampler->functions[id] = add_function(sampler, id, suffix);
    }
    uint32_t shift = (uint32_t)((deploy + (hash >> 32) % 4) / 4 * 3);
    struct line line = {function, (uint32_t)(hash >> 8) % 900 + 4 * site + 1 + shift};
    uint64_t address = TEXT_START + (uint64_t)id * 7919 % FUNCTIONS * FUNCTION_BYTES +
                       352 * deploy + mix(hash, site) % FUNCTION_BYTES;
    return profile_add_location(sampler->profile, sampler->mapping, address, &line, 1);
}

static uint32_t location_of(struct sampler *sampler, unsigned id, unsigned site)
{
    uint32_t *known = &sampler->locations[id][site];
    return *known = *known ?: add_location(sampler, id, site, 0);
}

static unsigned pick_site(const struct routine *routine, uint64_t dice)
{
    unsigned site = 0;
    for (; site + 1 < routine->callee_count && dice % 64 < routine->pass_odds; dice /= 64)
        site++;
    return site;
}

// A heap's stacks end at fewer places than the CPU's.
static uint32_t add_stack(struct sampler *sampler, unsigned leaf_lines)
{
    uint32_t locations[LAYERS], *leaf = locations + LAYERS;
    for (unsigned id = 0;;) {
        const struct routine *routine = &sampler->program->routines[id];
        uint64_t dice = random_next(&sampler->state);
        if ((uint16_t)dice < routine->stop_odds || id >= FUNCTIONS - WIDTH) {
            unsigned site = MOST_CALLEES + (unsigned)(dice >> 16) % leaf_lines;
            bool is_new = sampler->sampling.has_new_names && (dice >> 48) % 100 < NEW_NAME_PERCENT;
            *--leaf =
                is_new ? add_location(sampler, id, site, dice) : location_of(sampler, id, site);
            break;
        }
        unsigned site = pick_site(routine, dice >> 16);
        *--leaf = location_of(sampler, id, site);
        id = routine->callees[site];
    }
    return profile_add_stack(sampler->profile, leaf, (size_t)(locations + LAYERS - leaf));
}

static struct sampler *sampler_create(const struct program *program, struct sampling sampling,
                                      struct pyro_profile *profile)
{
    struct sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler) {
        profile->failed = true;
        return NULL;
    }
    char build_id[41];
    uint64_t build = mix(program->seed, sampling.deploy);
    snprintf(build_id, sizeof build_id, "%016" PRIx64 "%016" PRIx64, build, mix(build, 1));
    sampler->program = program;
    sampler->sampling = sampling;
    sampler->profile = profile;
    sampler->state = mix(sampling.seed, 0);
    sampler->mapping =
        profile_add_mapping(profile, (struct mapping){TEXT_START, TEXT_START + (64 << 20), 0,
                                                      profile_add_string(profile, "/app/server"),
                                                      profile_add_string(profile, build_id)});
    return sampler;
}

static uint32_t add_span(struct pyro_profile *profile, uint64_t id)
{
    static const char *const names[] = {"GET /cart", "GET /search", "POST /order", "GET /price"};
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, id);
    struct label labels[] = {
        {.key = profile_add_string(profile, "span_id"), .text = profile_add_string(profile, text)},
        {.key = profile_add_string(profile, "span_name"),
         .text = profile_add_string(profile, names[id % ARRAY_LEN(names)])},
    };
    return profile_add_labels(profile, labels, ARRAY_LEN(labels));
}

static void set_period(struct pyro_profile *profile, const char *type, const char *unit,
                       int64_t period)
{
    profile->period_type =
        (struct value_type){profile_add_string(profile, type), profile_add_string(profile, unit)};
    profile->period = period;
}

void program_sample_cpu(const struct program *program, struct sampling sampling,
                        struct pyro_profile *out)
{
    profile_add_type(out, "samples", "count");
    profile_add_type(out, "cpu", "nanoseconds");
    set_period(out, "cpu", "nanoseconds", PERIOD_NS);
    AUTO_FREE struct sampler *sampler = sampler_create(program, sampling, out);
    uint32_t span = 0;
    for (unsigned i = 0; sampler && i < sampling.samples; i++) {
        bool is_traced = i * 100 < sampling.samples * SPAN_PERCENT;
        if (is_traced && i % SAMPLES_PER_SPAN == 0)
            span = add_span(out, random_next(&sampler->state));
        profile_add_sample(out, add_stack(sampler, LEAF_LINES), is_traced ? span : 0,
                           (int64_t[]){1, PERIOD_NS});
    }
}

// As Go does, it scales each sample by the odds that an object of that size is sampled.
void program_sample_heap(const struct program *program, struct sampling sampling,
                         struct pyro_profile *out)
{
    profile_add_type(out, "alloc_objects", "count");
    profile_add_type(out, "alloc_space", "bytes");
    profile_add_type(out, "inuse_objects", "count");
    profile_add_type(out, "inuse_space", "bytes");
    set_period(out, "space", "bytes", HEAP_SAMPLING_BYTES);
    AUTO_FREE struct sampler *sampler = sampler_create(program, sampling, out);
    for (unsigned i = 0; sampler && i < sampling.samples; i++) {
        uint32_t stack = add_stack(sampler, 1);
        size_t depth;
        const struct location *leaf = profile_location(out, *profile_stack(out, stack, &depth));
        double size = 16 << mix(leaf->address - UINT64_C(352) * sampling.deploy, 0) % 10;
        double objects = 1 / (1 - exp(-size / HEAP_SAMPLING_BYTES));
        int64_t count = (int64_t)objects, bytes = (int64_t)(objects * size);
        bool is_live = random_next(&sampler->state) % 3 == 0;
        profile_add_sample(out, stack, 0,
                           (int64_t[]){count, bytes, is_live * count, is_live * bytes});
    }
}
