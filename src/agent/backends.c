#include "agent/backends.h"

#include <string.h>

#include "profile/profile.h"

enum {
    LONGEST_NAME = 200
};

static struct pyro_error *add_copy(struct backends *backends, struct pyro_backend backend)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    const char *name = backend.name ?: "";
    if (!*name || strchr("0123456789", *name) || name[strspn(name, allowed)] ||
        strlen(name) > LONGEST_NAME)
        return error_new(PYRO_ERROR_INVALID,
                         "\"%.200s\" cannot name a backend; use letters, digits and underscores, "
                         "as in process_cpu",
                         name);
    if (!backend.collect)
        return error_new(PYRO_ERROR_INVALID, "the backend %s needs a collect function", name);
    if (!vec_reserve(&backends->all, 1) || !(backend.name = strdup(name)))
        return error_no_memory();
    backends->all.items[backends->all.len++] = backend;
    return NULL;
}

struct pyro_error *backends_add(struct backends *backends, const struct pyro_backend *backend)
{
    struct pyro_error *error = add_copy(backends, *backend);
    if (error)
        backend_destroy(backend);
    return error;
}

struct pyro_error *backends_start(struct backends *backends)
{
    vec_each (backend, &backends->all) {
        struct pyro_error *error = backend->start ? backend->start(backend->context) : NULL;
        if (error) {
            backends_abandon(backends);
            return error_wrap(error, "starting the backend %s", backend->name);
        }
        backends->started++;
    }
    return NULL;
}

void backends_stop(struct backends *backends)
{
    while (backends->started) {
        const struct pyro_backend *backend = &backends->all.items[--backends->started];
        if (backend->stop)
            backend->stop(backend->context);
    }
}

void backends_abandon(struct backends *backends)
{
    size_t count = backends->started;
    backends_stop(backends);
    for (size_t i = 0; i < count; i++) {
        const struct pyro_backend *backend = &backends->all.items[i];
        AUTO(profile_release) struct pyro_profile *profile = NULL;
        pyro_error_destroy(backend->collect(backend->context, &profile));
    }
}

void backends_after_fork(const struct backends *backends)
{
    for (size_t i = 0; i < backends->started; i++)
        if (backends->all.items[i].after_fork)
            backends->all.items[i].after_fork(backends->all.items[i].context);
}

void backends_deinit(struct backends *backends)
{
    vec_each (backend, &backends->all) {
        backend_destroy(backend);
        free((char *)backend->name);
    }
    vec_deinit(&backends->all);
}
