#include "server/route.h"

const struct route target_routes[] = {{0}};
