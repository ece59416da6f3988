// An upload to /ingest on its way to the store. upload.c reads what the URL says, and one of the
// readers below does the rest.
#pragma once

#include "format/profile_list.h"
#include "net/http.h"
#include "server/app_name.h"
#include "server/upload_turns.h"
#include "store/intake.h"

#define DEFAULT_SAMPLE_RATE 100

struct upload {
    // The caller sets these, and zeroes the rest.
    size_t max_decoded_bytes;
    struct upload_turn turn;

    struct app_name name; // a reader adds service_name
    const char *spy;
    int64_t time_ns, duration_ns; // 0 if the client gave none
    int64_t sample_rate;          // Hz; it may be 0
    bool has_sample_rate;         // false if that is only the default

    profile_list profiles; // each with its __name__
    struct buf content;    // decompressed; it is what a retry has in common
    bool is_stack_format;
    size_t uncounted_lines, first_uncounted_line; // of folded text; they were passed over
};

/** PYRO_ERROR_CORRUPT blames the body, PYRO_ERROR_LIMIT its size, and PYRO_ERROR_INVALID the URL.
 */
struct pyro_error *upload_read(struct upload *upload, struct http_request *request);

/** Adds all its profiles. After an error the intake is not worth committing. */
struct pyro_error *upload_add(struct upload *upload, struct intake *intake);
void upload_deinit(struct upload *upload);

/**
 * Appends bytes that may be gzipped to what the request has given so far. More than `limit` in all
 * is PYRO_ERROR_LIMIT.
 */
struct pyro_error *upload_inflate(const void *data, size_t len, size_t limit, struct buf *out);

/** Undoes the request's Content-Encoding, or its gRPC framing. */
struct pyro_error *upload_decode_body(struct http_request *request, size_t limit);

/** Answers that an upload cannot be read: 413 for its size, and 415 for its encoding or version. */
void upload_fail_unread(struct http_response *response, struct pyro_error *error);

// The rest is for the readers.

/** Inflates bytes into the content, and waits for the turn to read so much. */
struct pyro_error *upload_add_content(struct upload *upload, const void *data, size_t len);

/** Gives what one sample stands for, or 0 if the rate is 0. */
struct pyro_error *upload_period(const struct upload *upload, int64_t *period_ns);

/** Makes the app the service, or if the labels name one, the label app_name. */
struct pyro_error *upload_name_service(struct upload *upload);

typedef struct pyro_error *upload_reader(struct upload *upload, const struct http_request *request);

/** These have only stacks and numbers. The name's suffix and the sample rate tell what they mean.
 */
upload_reader upload_read_folded, upload_read_lines, upload_read_trie, upload_read_tree,
    upload_read_speedscope;

/** These take the bare bytes, or a form. */
upload_reader upload_read_pprof, upload_read_jfr;

static inline bool upload_is_form(const struct http_request *request)
{
    return http_has_type(request, "multipart/form-data");
}
