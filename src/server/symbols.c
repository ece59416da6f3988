#include "server/route.h"

const struct route symbol_routes[] = {{0}};
