#include "server/route.h"

const struct route grafana_routes[] = {{0}};
