// The names that a tenant may have: those that X-Scope-OrgID can carry in Pyroscope.
#pragma once

#include "base/error.h"

struct pyro_error *tenant_name_check(const char *name);
