// The pages under /debug/pprof/: what a request asks for, and how the answer is written.
#pragma once

#include "net/http.h"
#include "profile/profile.h"

struct page {
    const char *name, *description;
    enum pyro_kind kind;
    const char *default_type; // or NULL
    size_t lock_column;       // where its contentions and delay are in a lock profile
};

/** Whether each request runs a profiler of its own. The others read one that is always on. */
static inline bool page_is_on_request(const struct page *page)
{
    return page->kind & (PYRO_CPU | PYRO_WALL);
}

/**
 * Returns the profile that is asked for, and over what time: 0 is all since the start. Any other
 * request is answered here, and gives NULL. `standing_kinds` are those that are always on.
 */
const struct page *page_route(const struct http_request *request, uint32_t standing_kinds,
                              int64_t *duration_ns, struct http_response *response);

/** Answers with `profile`, which it changes, less `earlier` unless that is NULL. */
struct pyro_error *page_write(const struct page *page, struct pyro_profile *profile,
                              const struct pyro_profile *earlier, struct http_response *response);

/** Replaces the response by the error, which it destroys, in the form that `pprof` shows. */
void page_fail(struct http_response *response, int status, struct pyro_error *error);
