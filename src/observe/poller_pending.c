// Stands in for runtime/poller.c until that exists.
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#include "runtime/poller.h"
struct pyro_error *poller_create(const struct poller_options *o, struct poller **out)
{
    return error_new(PYRO_ERROR_UNSUPPORTED, "no poller");
}
void poller_destroy(struct poller *p)
{
}
void poller_stop(struct poller *p)
{
}
struct pyro_error *poller_collect(struct poller *p, enum pyro_kind k, struct pyro_profile **o)
{
    return NULL;
}
bool poller_covers(struct poller *p, pid_t a, pid_t b, int64_t t)
{
    return false;
}
uint64_t poller_sample_count(const struct poller *p)
{
    return 0;
}
int64_t poller_cpu_ns(const struct poller *p)
{
    return 0;
}
