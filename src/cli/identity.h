// Whom a profiled program runs as: under sudo, the user who invoked it.
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct identity_flags {
    bool no_root_drop;
    const char *user_name, *group_name;
};

/** A zeroed identity changes nothing. */
struct identity {
    bool differs; // from our own
    uid_t uid;
    gid_t gid;
    VEC(gid_t) groups;
    const char *name, *home; // NULL for a user who has only a number
    struct arena text;
};

/** `out` must be zeroed. */
struct pyro_error *identity_choose(const struct identity_flags *flags, struct identity *out);
void identity_deinit(struct identity *identity);

/** Becomes that user for good, HOME and USER included. Returns 0 or an errno. */
int identity_assume(const struct identity *identity);

/** Makes the calling thread open and create files as that user, or with NULL as ourselves again. */
void identity_use_for_files(const struct identity *identity);
