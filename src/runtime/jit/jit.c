#include "runtime/jit/jit.h"

#include <string.h>

struct pyro_error *jit_add_variables(struct arena *arena, variable_list *variables)
{
    (void)arena, (void)variables;
    return NULL;
}

void jit_notice(struct jit_code **code, pid_t pid, const struct mapped_region *region,
                const struct jit_options *options)
{
    (void)code, (void)pid, (void)region, (void)options;
}

struct jit_code *jit_ref(struct jit_code *code)
{
    return code;
}

void jit_unref(struct jit_code *code)
{
    (void)code;
}

uint32_t jit_moment(struct jit_code *code, uint64_t runtime_addr, int64_t time_ns)
{
    (void)code, (void)runtime_addr, (void)time_ns;
    return 0;
}

uint32_t jit_locate(struct jit_code *code, uint64_t runtime_addr, uint32_t moment,
                    int64_t deadline_ns, struct pyro_profile *profile)
{
    (void)code, (void)runtime_addr, (void)moment, (void)deadline_ns;
    return profile_add_named_location(profile, FRAME_UNKNOWN, strlen(FRAME_UNKNOWN));
}
