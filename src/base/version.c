#include "pyrometer.h"

const char *pyro_version(void)
{
    return PYRO_VERSION;
}
