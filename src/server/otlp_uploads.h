// Sorts the samples of an OTLP request into uploads: one for each service, type and time.
#pragma once

#include "format/otlp.h"
#include "store/store.h"

/** What `upload` points to lasts for the call. It has no body, by which to know a retry. */
typedef struct pyro_error *otlp_upload_fn(void *context, struct store_upload *upload);

/**
 * Uploads repeat what the request says only once. When they come to more than about `max_bytes`,
 * that is PYRO_ERROR_LIMIT.
 */
struct pyro_error *otlp_each_upload(struct otlp_request *request, size_t max_bytes,
                                    otlp_upload_fn *on_upload, void *context);
