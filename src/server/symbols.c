// POST /symbols: the name table that `pyrometer upload --symbols` makes of a binary.
#include "store/symbols.h"
#include "server/route.h"
#include "server/upload.h"

static void put_symbols(struct server *server, struct http_request *request,
                        struct http_response *response)
{
    bool is_stored = false;
    struct pyro_error *error = http_decode_body(request, server->max_decoded_bytes)
                                   ?: symbols_put(server->store, request->tenant, &request->body,
                                                  server->max_decoded_bytes, &is_stored);
    if (error && pyro_error_code(error) == PYRO_ERROR_LIMIT)
        error = error_advise(error, "raise --max-decoded-mib");
    if (error)
        upload_fail_unread(response, error);
    else
        response->status = is_stored ? 201 : 200;
}

const struct route symbol_routes[] = {
    {"POST", "/symbols", HTTP_LANE_WRITE, put_symbols},
    {0},
};
