#include "server/route.h"

const struct route legacy_routes[] = {{0}};
