#include "net/http_status.h"

#include "base/macros.h"

struct status_names http_status_names(int status)
{
    static const struct status_names known[] = {
        {200, "OK", "unknown", GRPC_OK},
        {204, "No Content", "unknown", GRPC_OK},
        {302, "Found", "unknown", GRPC_UNKNOWN},
        {304, "Not Modified", "unknown", GRPC_UNKNOWN},
        {308, "Permanent Redirect", "unknown", GRPC_UNKNOWN},
        {400, "Bad Request", "invalid_argument", GRPC_INVALID_ARGUMENT},
        {401, "Unauthorized", "unauthenticated", GRPC_UNAUTHENTICATED},
        {403, "Forbidden", "permission_denied", GRPC_PERMISSION_DENIED},
        {404, "Not Found", "not_found", GRPC_UNIMPLEMENTED}, // in gRPC a path is a method
        {405, "Method Not Allowed", "unimplemented", GRPC_UNIMPLEMENTED},
        {408, "Request Timeout", "unknown", GRPC_DEADLINE_EXCEEDED},
        {409, "Conflict", "already_exists", GRPC_ALREADY_EXISTS},
        {413, "Content Too Large", "invalid_argument", GRPC_RESOURCE_EXHAUSTED},
        {415, "Unsupported Media Type", "invalid_argument", GRPC_INVALID_ARGUMENT},
        {422, "Unprocessable Content", "unknown", GRPC_INVALID_ARGUMENT},
        {429, "Too Many Requests", "resource_exhausted", GRPC_RESOURCE_EXHAUSTED},
        {431, "Request Header Fields Too Large", "invalid_argument", GRPC_RESOURCE_EXHAUSTED},
        {499, "Client Closed Request", "canceled", GRPC_CANCELLED},
        {500, "Internal Server Error", "internal", GRPC_INTERNAL},
        {501, "Not Implemented", "unimplemented", GRPC_UNIMPLEMENTED},
        {503, "Service Unavailable", "unavailable", GRPC_UNAVAILABLE},
        {504, "Gateway Timeout", "deadline_exceeded", GRPC_DEADLINE_EXCEEDED},
    };
    for (size_t i = 0; i < ARRAY_LEN(known); i++)
        if (known[i].status == status)
            return known[i];
    return (struct status_names){status, "", "unknown", GRPC_UNKNOWN};
}
