// Recognises PHP, in its command-line program, in php-fpm or as a library.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/loop_parts.h"
#include "runtime/php/engine.h"
#include "runtime/php/names.h"

enum {
    MAX_FAILED_WALKS = 50
};

static const struct php_layout layouts[] = {
#include "runtime/php/layouts.inc"
};

struct php_runtime {
    unsigned failed_walks;
};

// Extensions must bring this very text, such as "API20220829,NTS", so it stands for the layout.
static const struct php_layout *find_layout(const struct image *image)
{
    char build[32];
    if (!image_find_text(image, "API20", build, sizeof build))
        return NULL;
    unsigned long api = 20000000 + strtoul(build, NULL, 10);
    for (size_t i = 0; i < ARRAY_LEN(layouts); i++)
        if (layouts[i].api == api)
            return &layouts[i];
    return NULL;
}

static void find_version(const struct image *image, const struct php_layout *layout,
                         struct engine *engine)
{
    char *version = engine->version;
    if (image_find_text(image, "X-Powered-By: PHP/", version, sizeof engine->version) && *version)
        return;
    if (layout)
        snprintf(version, sizeof engine->version, "%u.%u", layout->major, layout->minor);
    else
        snprintf(version, sizeof engine->version, "of an unknown version");
}

static struct pyro_error *recognise(const struct image *image, struct engine *engine)
{
    struct image_symbol loop, globals;
    if (!image_find_export(image, "zend_execute", &loop) ||
        !image_find_export(image, "execute_ex", &loop))
        return NULL;
    const struct php_layout *layout = find_layout(image), *last = &layouts[ARRAY_LEN(layouts) - 1];
    find_version(image, layout, engine);
    if (!layout)
        return error_new(PYRO_ERROR_UNSUPPORTED, "PHP %s is not supported, only %u.%u to %u.%u",
                         engine->version, layouts->major, layouts->minor, last->major, last->minor);
    if (!image_find_export(image, "executor_globals", &globals))
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "PHP %s is a thread-safe (ZTS) build, and only NTS builds are supported",
                         engine->version);

    struct php_engine *own = arena_alloc(&engine->memory, sizeof *own);
    if (!own)
        return error_no_memory();
    *own = (struct php_engine){.layout = layout, .globals_elf_vaddr = globals.elf_vaddr};
    engine->own = own;
    engine->compiled_stand_in = (loop.elf_vaddr + loop.size / 2) & -(uint64_t)4;
    return engine_add_loop(engine, image, "execute_ex");
}

static void plan(struct runtime *runtime)
{
    const struct php_engine *own = runtime->engine->own;
    runtime->plan.php = (struct php_plan){.globals = own->globals_elf_vaddr + runtime->bias,
                                          .layout = *own->layout};
}

// Only a frame of PHP code uses all of the layout. Code that is no longer running fails too.
static enum fitness check_frames(struct runtime *runtime)
{
    const struct php_plan *plan = &runtime->plan.php;
    struct walk walk = {.thread = plan->globals, .memory = (uintptr_t)runtime->memory};
    enum walk_result result = php_begin(plan, &walk);
    if (result != WALK_FOUND)
        return FITNESS_UNKNOWN;
    for (int i = 0; i < 16 && result != WALK_END && result != WALK_BROKEN; i++) {
        struct runtime_frame frame = {0};
        result = php_step(plan, &walk, &frame);
        if (result == WALK_FOUND && php_file_of(&frame))
            return FITNESS_GOOD;
    }
    return result == WALK_BROKEN ? FITNESS_BAD : FITNESS_UNKNOWN;
}

static enum fitness validate(struct runtime *runtime)
{
    const struct php_plan *plan = &runtime->plan.php;
    uint64_t page_size =
        remote_word(runtime->memory, plan->globals + plan->layout.globals.stack_page_size);
    if (!page_size)
        return FITNESS_UNKNOWN; // no request has started
    if (page_size & (page_size - 1))
        return FITNESS_BAD;

    enum fitness fitness = check_frames(runtime);
    if (fitness != FITNESS_BAD)
        return fitness;
    if (!runtime->own)
        runtime->own = calloc(1, sizeof(struct php_runtime));
    struct php_runtime *own = runtime->own;
    return own && ++own->failed_walks >= MAX_FAILED_WALKS ? FITNESS_BAD : FITNESS_UNKNOWN;
}

static bool list_threads(struct runtime *runtime, bool with_names, runtime_threads *out)
{
    (void)with_names;
    return vec_push(out, ((struct runtime_thread){.address = runtime->plan.php.globals}));
}

static bool is_plumbing(const char *function)
{
    static const char *const prefixes[] = {"ZEND_", // the handlers of opcodes
                                           "execute_ex",
                                           "execute_internal",
                                           "zend_execute",
                                           "zend_eval_string",
                                           "dtrace_execute_",
                                           "zend_call_function",
                                           "zend_call_known_",
                                           "zend_call_method",
                                           "_call_user_function_",
                                           "zend_generator_resume",
                                           "zend_fiber_execute",
                                           "zend_fiber_trampoline",
                                           "zend_leave_helper",
                                           "php_execute_script",
                                           "do_cli",
                                           "make_fcontext"}; // the native root of a fiber
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (!strncmp(function, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

const struct language php_language = {
    .id = LANGUAGE_PHP,
    .name = "PHP",
    .spy = "phpspy",
    .recognise = recognise,
    .plan = plan,
    .validate = validate,
    .list_threads = list_threads,
    .describe = php_describe,
    .find_line = php_find_line,
    .name_kept = php_name_kept,
    .is_plumbing = is_plumbing,
};
