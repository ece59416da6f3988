// GET /targets: what pull mode scrapes for the caller's tenant, and how that is going.
#include "scrape/scraper.h"
#include "server/route.h"

static void list_targets(struct server *server, struct http_request *request,
                         struct http_response *response)
{
    response->status = 200;
    http_add_header(response, "Content-Type", "application/json");
    http_fail_with(response,
                   scraper_write_targets(server->scraper, request->tenant, &response->body));
}

const struct route target_routes[] = {
    {"GET", "/targets", HTTP_LANE_READ, list_targets},
    {0},
};
