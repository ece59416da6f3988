#include "cli/cluster_flags.h"

static bool is_given(const char *text)
{
    return text && *text;
}

struct pyro_error *cluster_flags_check(struct cluster_options *options)
{
    bool has_url = is_given(options->postgres_url);
    if (has_url != is_given(options->s3.bucket) || (!has_url && is_given(options->s3.endpoint)))
        return error_new(PYRO_ERROR_INVALID, "a cluster needs both --postgres-url and --s3-bucket");
    options->postgres_url = has_url ? options->postgres_url : NULL;
    return NULL;
}
