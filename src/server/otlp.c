#include "server/route.h"

const struct route otlp_routes[] = {{0}};
