// OpenTelemetry profiles: an ExportProfilesServiceRequest or a ProfilesData, from version 1.8 on.
//
// Bad input is PYRO_ERROR_CORRUPT, and a small message that stands for a huge one PYRO_ERROR_LIMIT.
#pragma once

#include "base/buf.h"
#include "profile/profile.h"

#define OTLP_SERVICE_NAME "service.name"

struct otlp_profile {
    struct value_type type, period_type;
    int64_t period, time_ns, duration_ns;
};

struct otlp_sample {
    int64_t value;    // the sum of its values, or else the number of its timestamps
    uint32_t profile; // an index in `profiles`
    uint32_t stack;

    /**
     * The attributes of its resource, of its scope and its own, of which the first of a name wins,
     * except that its own OTLP_SERVICE_NAME does. Its link is there as span_id and trace_id.
     */
    uint32_t labels;
};

struct otlp_request {
    struct pyro_profile *tables; // what every id refers to; it has no types or samples
    VEC(struct otlp_profile) profiles;
    VEC(struct otlp_sample) samples;
};

/** Reads and validates protobuf. `out` must be zeroed, and needs deinit after a failure too. */
struct pyro_error *otlp_request_read(const void *data, size_t len, struct otlp_request *out);
void otlp_request_deinit(struct otlp_request *request);

/** Appends the protobuf form of a JSON message. Ids may be in hex or in base64. */
struct pyro_error *otlp_json_to_protobuf(const void *data, size_t len, struct buf *out);

/** Whether bytes that are not gzipped look like the protobuf encoding. */
bool otlp_detect(const void *data, size_t len);

/** Reads either encoding into one profile, with a column for each sample type, unscaled. */
struct pyro_error *otlp_read(const void *data, size_t len, struct pyro_profile **out);
