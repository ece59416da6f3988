#include "runtime/state.h"

// Returns whether the user has yet to hear of this engine's trouble.
static bool is_news(struct engine *engine)
{
    bool has_told = engine->has_told;
    engine->has_told = true;
    return !has_told;
}

struct pyro_error *runtime_create(struct engine *engine, pid_t pid, uint64_t bias,
                                  const struct log *log, struct runtime **out)
{
    *out = NULL;
    if (engine->refusal) {
        if (is_news(engine))
            log_warn(log, "%s", engine->refusal);
        return NULL;
    }
    AUTO_FREE struct runtime *runtime = malloc(sizeof *runtime);
    struct runtime_state *state = runtime ? calloc(1, sizeof *state) : NULL;
    if (!state)
        return error_no_memory();
    state->log = log;
    remote_open(&state->memory, pid);
    *runtime = (struct runtime){engine_ref(engine), pid, bias, &state->memory, .state = state};
    runtime->plan.language = engine->language->id;
    engine->language->plan(runtime);
    *out = TAKE(runtime);
    return NULL;
}

void runtime_destroy(struct runtime *runtime)
{
    if (!runtime)
        return;
    struct runtime_state *state = runtime->state;
    frame_cache_deinit(&state->frames);
    known_paths_deinit(&state->paths);
    vec_deinit(&state->named_threads);
    map_deinit(&state->inner_tids);
    remote_close(&state->memory);
    free(state);
    free(runtime->own);
    engine_unref(runtime->engine);
    free(runtime);
}

bool runtime_is_usable(struct runtime *runtime)
{
    struct runtime_state *state = runtime->state;
    struct engine *engine = runtime->engine;
    if (state->fitness != FITNESS_UNKNOWN)
        return state->fitness == FITNESS_GOOD;
    state->fitness = engine->language->validate(runtime);
    if (state->fitness == FITNESS_BAD && is_news(engine))
        log_warn(state->log,
                 "%s %s in process %d is not laid out as that version's usual builds are, so its "
                 "functions cannot be shown",
                 engine->language->name, engine->version, runtime->pid);
    return state->fitness != FITNESS_BAD;
}

struct pyro_error *runtime_check_layout(struct runtime *runtime)
{
    if (runtime_is_usable(runtime))
        return NULL;
    return error_new(PYRO_ERROR_UNSUPPORTED,
                     "%s %s is not laid out as that version's usual builds are",
                     runtime->engine->language->name, runtime->engine->version);
}
