// What pprof and OTLP have in common: tables of locations, whose entries refer to shared names.
#pragma once

#include "format/bounds.h"
#include "profile/profile.h"

/** Returns how many bytes of names the tables in `len` bytes may refer to, repeats included. */
static inline size_t reference_allowance(size_t len)
{
    return 64 * kept_frame_allowance(len);
}

/** Pays for a location. Whoever names it reads its functions' names, or copies its mapping's. */
static inline struct pyro_error *spend_on_location(size_t *allowance,
                                                   const struct pyro_profile *profile, uint32_t id)
{
    const struct location *location = profile_location(profile, id);
    size_t copy =
        8 * intern_len(&profile->strings, profile_mapping(profile, location->mapping)->file);
    size_t cost = location->line_count ? 0 : copy;
    for (size_t i = 0; i < location->line_count; i++) {
        const struct function *function = profile_function(profile, location->lines[i].function);
        uint32_t name = function->name ?: function->system_name;
        cost += name ? intern_len(&profile->strings, name) : copy;
    }
    return spend(allowance, cost, "bytes of names");
}

/** Pays for a reference to a string that will be searched or copied several times. */
static inline struct pyro_error *spend_on_string(size_t *allowance,
                                                 const struct pyro_profile *profile, uint32_t id)
{
    return spend(allowance, 64 * intern_len(&profile->strings, id), "bytes of names");
}

/** Runtimes write -1 for a line that they do not know. */
static inline uint32_t line_number(uint64_t number)
{
    return number <= UINT32_MAX ? (uint32_t)number : 0;
}
