// POST /ingest: one file, described by the URL's parameters, and stored whole or not at all.
#include "server/route.h"
#include "server/upload.h"

// Pyroscope has two statuses for a profile that is readable but breaks a rule.
static int status_of_refused(const struct upload *upload, const struct pyro_error *error)
{
    int status = http_status_of(error);
    return status == 400 && !upload->is_stack_format ? 422 : status;
}

// SDKs look only at the status, and a person with curl sees this.
static void tell_of_uncounted_lines(const struct upload *upload, struct http_response *response)
{
    http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
    buf_printf(&response->body, "passed over line %zu", upload->first_uncounted_line);
    if (upload->uncounted_lines > 1)
        buf_printf(&response->body, " and %zu more", upload->uncounted_lines - 1);
    buf_puts(&response->body, " for lack of a count\n");
}

static void ingest(struct server *server, struct http_request *request,
                   struct http_response *response)
{
    AUTO(intake_deinit) struct intake intake = {server->store, request->tenant};
    AUTO(upload_deinit) struct upload upload = {server->max_decoded_bytes, {&server->upload_turns}};
    struct pyro_error *error = intake_refuse(&intake, upload_read(&upload, request));
    if (error) {
        if (pyro_error_code(error) == PYRO_ERROR_CORRUPT)
            http_fail_as(response, 422, error);
        else
            upload_fail_unread(response, error);
        return;
    }
    error = upload_add(&upload, &intake) ?: intake_commit(&intake);
    if (error)
        http_fail_as(response, status_of_refused(&upload, error), error);
    else if (upload.uncounted_lines)
        tell_of_uncounted_lines(&upload, response);
}

const struct route ingest_routes[] = {
    {"POST", "/ingest", HTTP_LANE_WRITE, ingest},
    {"POST", "/pyroscope/ingest", HTTP_LANE_WRITE, ingest},
    {0},
};
