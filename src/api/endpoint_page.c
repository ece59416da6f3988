#include "api/endpoint_page.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "format/format.h"
#include "profile/merge.h"

#define ROOT "/debug/pprof"
#define TEXT "text/plain; charset=utf-8"

enum {
    DEFAULT_SECONDS = 30,
    MOST_SECONDS = 3600,
    LONGEST_COMMAND_LINE = 4 << 20,
    LOCK_COLUMNS = 2
};

// As in Go, "block" blames those who waited, and "mutex" those who made them wait.
static const struct page pages[] = {
    {"profile", "CPU time, over 30 s or ?seconds=N", PYRO_CPU},
    {"wall", "running and waiting threads alike, over 30 s or ?seconds=N", PYRO_WALL},
    {"heap", "memory in use", PYRO_HEAP, "inuse_space"},
    {"allocs", "all allocations so far, or over ?seconds=N", PYRO_HEAP, "alloc_space"},
    {"block", "who waited for locks, so far or over ?seconds=N", PYRO_LOCK, "delay", 0},
    {"mutex", "who held locks while others waited, so far or over ?seconds=N", PYRO_LOCK, "delay",
     2},
};

static void begin(struct http_response *response, int status, const char *type)
{
    http_response_deinit(response);
    response->status = status;
    http_add_header(response, "Content-Type", type);
}

void page_fail(struct http_response *response, int status, struct pyro_error *error)
{
    begin(response, status, TEXT);
    http_add_header(response, "X-Go-Pprof", "1");
    buf_printf(&response->body, "%s\n", pyro_error_message(error));
    pyro_error_destroy(error);
}

static bool is_served(const struct page *page, uint32_t standing_kinds)
{
    return page_is_on_request(page) || page->kind & standing_kinds;
}

static void write_index(uint32_t standing_kinds, struct http_response *response)
{
    begin(response, 200, "text/html; charset=utf-8");
    struct buf *body = &response->body;
    buf_puts(body, "<!doctype html>\n<title>" ROOT "/</title>\n<h1>" ROOT "/</h1>\n"
                   "<p>Read these with <code>go tool pprof URL</code>.\n<ul>\n");
    for (const struct page *page = pages; page < pages + ARRAY_LEN(pages); page++)
        if (is_served(page, standing_kinds))
            buf_printf(body, "<li><a href=\"%s\">%s</a>: %s\n", page->name, page->name,
                       page->description);
    buf_puts(body, "<li><a href=\"cmdline\">cmdline</a>: the program's arguments\n</ul>\n");
}

static void write_command_line(struct http_response *response)
{
    begin(response, 200, TEXT);
    struct buf *body = &response->body;
    struct pyro_error *error = file_read("/proc/self/cmdline", LONGEST_COMMAND_LINE, body);
    if (error)
        page_fail(response, 500, error);
    else if (body->len && !body->data[body->len - 1])
        body->len--; // NULs go only between the arguments
}

static struct pyro_error *read_seconds(const struct http_request *request, int64_t *duration_ns)
{
    const char *text = http_param(request, "seconds", NULL);
    if (!text)
        return NULL;
    AUTO(buf_deinit) struct buf duration = {0};
    buf_printf(&duration, "%ss", text); // so that the decimal point is not the locale's
    AUTO(error_release) struct pyro_error *error = duration_parse(buf_str(&duration), duration_ns);
    if (error || text[strspn(text, "0123456789.")] || *duration_ns <= 0 ||
        *duration_ns > MOST_SECONDS * NS_PER_SEC)
        return error_new(PYRO_ERROR_INVALID, "seconds must be a number above 0 and up to %d",
                         MOST_SECONDS);
    return NULL;
}

static const struct page *find_page(const char *name)
{
    for (const struct page *page = pages; page < pages + ARRAY_LEN(pages); page++)
        if (!strcmp(name, page->name))
            return page;
    return NULL;
}

const struct page *page_route(const struct http_request *request, uint32_t standing_kinds,
                              int64_t *duration_ns, struct http_response *response)
{
    const char *path = request->path;
    const char *name = strncmp(path, ROOT "/", sizeof ROOT) ? path : path + sizeof ROOT;
    const struct page *page = find_page(name);
    if (strcmp(request->method, "GET") != 0) {
        page_fail(response, 405, error_new(PYRO_ERROR_INVALID, "use GET"));
        http_add_header(response, "Allow", "GET");
    } else if (!strcmp(path, "/") || !strcmp(path, ROOT)) {
        begin(response, 302, TEXT);
        http_add_header(response, "Location", ROOT "/");
    } else if (!*name) {
        write_index(standing_kinds, response);
    } else if (!strcmp(name, "cmdline")) {
        write_command_line(response);
    } else if (!page) {
        page_fail(response, 404,
                  error_new(PYRO_ERROR_NOT_FOUND, "there is no such page; " ROOT "/ lists them"));
    } else if (!is_served(page, standing_kinds)) {
        page_fail(response, 404,
                  error_new(PYRO_ERROR_NOT_FOUND,
                            "this profile is off; start the endpoint with %s among its kinds",
                            page->kind == PYRO_HEAP ? "PYRO_HEAP" : "PYRO_LOCK"));
    } else {
        *duration_ns = page_is_on_request(page) ? DEFAULT_SECONDS * NS_PER_SEC : 0;
        struct pyro_error *error = read_seconds(request, duration_ns);
        if (!error)
            return page;
        page_fail(response, 400, error);
    }
    return NULL;
}

// The two that are kept get the names of the first two, which are those that scrapers know.
static void keep_lock_columns(struct pyro_profile *profile, size_t first)
{
    for (uint32_t i = 0; i < profile_sample_count(profile); i++)
        memmove(profile->values.items + (size_t)i * LOCK_COLUMNS,
                profile_values(profile, i) + first, LOCK_COLUMNS * sizeof(int64_t));
    profile->types.len = LOCK_COLUMNS;
    profile->values.len = (size_t)profile_sample_count(profile) * LOCK_COLUMNS;
}

struct pyro_error *page_write(const struct page *page, struct pyro_profile *profile,
                              const struct pyro_profile *earlier, struct http_response *response)
{
    if (earlier) {
        TRY(profile_subtract(profile, earlier));
        profile->time_ns = earlier->time_ns + earlier->duration_ns;
        profile->duration_ns -= earlier->duration_ns;
    }
    if (page->kind == PYRO_LOCK)
        keep_lock_columns(profile, page->lock_column);
    if (page->default_type)
        profile->default_type = profile_add_string(profile, page->default_type);
    TRY(profile_error(profile));
    begin(response, 200, "application/octet-stream");
    return format_write(profile, PROFILE_FORMAT_PPROF, NULL, &response->body);
}
