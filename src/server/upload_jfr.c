// JFR sent to /ingest: a bare recording, or the Java SDK's form with the parts "jfr" and "labels".
#include "format/jfr.h"
#include "net/multipart.h"
#include "server/upload.h"

// Puts the recording in the upload's content, and the labels after it.
static struct pyro_error *unpack(struct upload *upload, const struct http_request *request,
                                 size_t *recording_len)
{
    struct form form = {{{"jfr", request->body.data, request->body.len}}, 1};
    if (upload_is_form(request))
        TRY(multipart_read(http_header(request, "content-type"), request->body.data,
                           request->body.len, &form));
    const struct form_part *jfr = form_find(&form, "jfr"), *labels = form_find(&form, "labels");
    if (!jfr)
        return error_new(PYRO_ERROR_CORRUPT, "the form has no part named \"jfr\"");
    TRY(upload_add_content(upload, jfr->data, jfr->len));
    *recording_len = upload->content.len;
    if (!labels)
        return NULL;
    return error_wrap(upload_add_content(upload, labels->data, labels->len), "labels");
}

struct pyro_error *upload_read_jfr(struct upload *upload, const struct http_request *request)
{
    size_t len = 0;
    TRY(unpack(upload, request, &len));
    if (!len)
        return NULL;
    struct jfr_options options = {.labels = upload->content.data + len,
                                  .labels_len = upload->content.len - len};
    if (upload->has_sample_rate) // else the recording knows better than our default
        TRY(upload_period(upload, &options.period_ns));
    TRY(jfr_read(upload->content.data, len, &options, &upload->profiles));
    vec_each (named, &upload->profiles)
        named->profile->duration_ns = upload->duration_ns ?: named->profile->duration_ns;
    return upload_name_service(upload);
}
