// The profile that AWS_PROFILE names, from AWS's shared credentials and config files.
#pragma once

#include "base/arena.h"
#include "base/buf.h"

/** NULL for what the files do not say. */
struct aws_profile {
    const char *key_id, *secret, *token;
    const char *role_arn, *token_file, *session_name;
    const char *region, *endpoint;
};

/** Missing files are no error, unless AWS_PROFILE is set and no file has that profile. */
struct pyro_error *aws_profile_read(struct arena *arena, struct aws_profile *out);

/** Returns an environment variable's value, or NULL if it is unset or empty. */
const char *aws_variable(const char *name);

/** Returns the domain of AWS's services in a region. */
const char *aws_domain(const char *region);
