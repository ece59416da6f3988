#include <string.h>

#include "runtime/language.h"

static const struct language *const languages[] = {&python_language, &ruby_language, &php_language};

DEFINE_RELEASE(engine_release, struct engine, engine_unref)

static struct pyro_error *recognise_as(const struct language *language, const struct image *image,
                                       struct engine **out)
{
    AUTO(engine_release) struct engine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return error_no_memory();
    *engine = (struct engine){.language = language, .references = 1};
    AUTO(error_release) struct pyro_error *refusal = language->recognise(image, engine);
    if (refusal && pyro_error_code(refusal) == PYRO_ERROR_NO_MEMORY)
        return TAKE(refusal);
    if (refusal && !(engine->refusal = arena_strdup(&engine->memory, pyro_error_message(refusal))))
        return error_no_memory();
    if (refusal || *engine->version)
        *out = TAKE(engine);
    return NULL;
}

struct pyro_error *engine_recognise(const struct image *image, struct engine **out)
{
    *out = NULL;
    for (size_t i = 0; !*out && i < ARRAY_LEN(languages); i++)
        if (languages[i]->recognise)
            TRY(recognise_as(languages[i], image, out));
    return NULL;
}

struct engine *engine_ref(struct engine *engine)
{
    engine->references++;
    return engine;
}

void engine_unref(struct engine *engine)
{
    if (!engine || --engine->references)
        return;
    vec_deinit(&engine->loops);
    arena_deinit(&engine->memory);
    free(engine);
}

bool engine_is_loop(const struct engine *engine, uint64_t elf_vaddr)
{
    vec_each (loop, &engine->loops)
        if (elf_vaddr >= loop->start && elf_vaddr < loop->end)
            return true;
    return false;
}
