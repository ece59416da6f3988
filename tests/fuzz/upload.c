// All of /ingest but the disk. The first line is the target, the second the Content-Type, and the
// rest the body.
#include "server/upload.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

// Nothing is committed, so the folder can go at once. The limits are low, to be within reach.
static struct store *open_store(void)
{
    char path[256];
    snprintf(path, sizeof path, "%s/pyrometer-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    struct store_options options = {.path = mkdtemp(path),
                                    .memory_bytes = 2 << 20,
                                    .is_maintained_by_hand = true,
                                    .max_labels = 8,
                                    .max_stack_depth = 4,
                                    .max_series = 20000};
    struct store *store;
    if (!options.path || store_open(&options, &store))
        abort();
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return store;
}

static char *take_line(const uint8_t **data, size_t *len, struct arena *arena)
{
    const uint8_t *newline = memchr(*data, '\n', *len);
    size_t line_len = newline ? (size_t)(newline - *data) : *len;
    char *line = arena_copy(arena, *data, line_len);
    *data += line_len + !!newline;
    *len -= line_len + !!newline;
    return line;
}

static struct pyro_error *upload_to(struct store *store, const uint8_t *data, size_t len)
{
    AUTO(http_request_deinit) struct http_request request = {.method = "POST"};
    TRY(http_request_set_target(&request, take_line(&data, &len, &request.strings)));
    struct http_field type = {"content-type", take_line(&data, &len, &request.strings)};
    if (!vec_push(&request.headers, type))
        abort();
    buf_append(&request.body, data, len);

    AUTO(intake_deinit) struct intake intake = {store, "anonymous"};
    AUTO(upload_deinit) struct upload upload = {.max_decoded_bytes = 1 << 20};
    TRY(intake_refuse(&intake, upload_read(&upload, &request)));
    return upload_add(&upload, &intake);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    static struct store *store;
    store = store ?: open_store();
    pyro_error_destroy(upload_to(store, data, len));
    return 0;
}
