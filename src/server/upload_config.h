// The form part sample_type_config: a JSON object that describes a pprof's sample types. A NULL
// config, or JSON's null, stands for the types of Go's runtime.
#pragma once

#include <jansson.h>

#include "profile/profile.h"

/** Bad input is PYRO_ERROR_CORRUPT. The caller releases *out, even then. */
struct pyro_error *type_config_read(const void *data, size_t len, json_t **out);

/** Returns the first part of the profile's type IDs. It may point into either argument. */
const char *type_config_profile_name(const json_t *config, const struct pyro_profile *profile);

/** Whether a sample type counts from the start of the process. */
bool type_config_is_cumulative(const json_t *config, const char *type);
