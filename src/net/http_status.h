// What each HTTP status is called in HTTP/1.1, in Connect and in gRPC.
#pragma once

enum grpc_status {
    GRPC_OK = 0,
    GRPC_CANCELLED = 1,
    GRPC_UNKNOWN = 2,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_DEADLINE_EXCEEDED = 4,
    GRPC_NOT_FOUND = 5,
    GRPC_ALREADY_EXISTS = 6,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAVAILABLE = 14,
    GRPC_UNAUTHENTICATED = 16,
};

struct status_names {
    int status;
    const char *phrase;
    const char *connect_code;
    enum grpc_status grpc_status;
};

/** A status that we do not know has no phrase, and the code "unknown". */
struct status_names http_status_names(int status);
