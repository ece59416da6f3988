// Shows source code from the folders that the server was given.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/utf8.h"
#include "server/explore.h"

enum {
    LARGEST_FILE = 4 << 20,
    MOST_LINES = 2000
};

// Any reader may ask for any name. So no step may be a link, or hidden as .git, .env and .. are.
static int open_beneath(const char *folder, const char *path)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (fd >= 0 && *path) {
        char name[NAME_MAX + 1];
        size_t len = strcspn(path, "/");
        AUTO_CLOSE int above = fd;
        if (len > NAME_MAX || *path == '.')
            return -1;
        *(char *)mempcpy(name, path, len) = 0;
        fd = openat(above, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        path += len + strspn(path + len, "/");
    }
    return fd;
}

static bool read_text(const char *folder, const char *path, struct buf *out)
{
    AUTO_CLOSE int fd = open_beneath(folder, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
        return false;
    out->len = 0;
    AUTO(error_release) struct pyro_error *error = fd_read_all(fd, LARGEST_FILE, out);
    return !error && strlen(buf_str(out)) == out->len;
}

// A program is built elsewhere, so the longest end of its path that exists here counts.
static bool find_text(struct string_list folders, const char *path, struct buf *out)
{
    for (; *(path += strspn(path, "/")); path += strcspn(path, "/"))
        for (size_t i = 0; i < folders.len; i++)
            if (read_text(folders.items[i], path, out))
                return true;
    return false;
}

static struct pyro_error *take_lines(const char *text,
                                     const Pyrometer__V1__ReadSourceRequest *asked,
                                     struct arena *arena, Pyrometer__V1__ReadSourceResponse *reply)
{
    if (!(reply->lines = arena_array(arena, char *, MOST_LINES)))
        return error_no_memory();
    AUTO(buf_deinit) struct buf line = {0};
    text += strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
    for (int64_t number = 1; *text && number <= asked->last_line && reply->n_lines < MOST_LINES;
         number++) {
        size_t len = strcspn(text, "\r\n");
        if (number >= asked->first_line) {
            line.len = 0;
            utf8_repair(&line, text, len);
            if (!(reply->lines[reply->n_lines++] = arena_strdup(arena, buf_str(&line))))
                return error_no_memory();
        }
        text += len + (text[len] == '\r');
        text += *text == '\n';
    }
    return buf_error(&line);
}

static struct pyro_error *read_source(void *context, struct rpc_call *rpc, const void *message)
{
    const struct server *server = context;
    const Pyrometer__V1__ReadSourceRequest *request = message;
    if (strlen(request->file) > PATH_MAX)
        return error_new(PYRO_ERROR_INVALID, "the file's name is too long");
    Pyrometer__V1__ReadSourceResponse reply = PYROMETER__V1__READ_SOURCE_RESPONSE__INIT;
    reply.url_template = (char *)(server->source.url_template ?: "");
    reply.has_folders = server->source.folders.len > 0;
    AUTO(buf_deinit) struct buf text = {0};
    if (find_text(server->source.folders, request->file, &text))
        TRY(take_lines(buf_str(&text), request, &rpc->arena, &reply));
    return rpc_reply(rpc, &reply.base);
}

// Editors have schemes of their own, such as vscode://, so only the one that runs code is refused.
static bool is_safe_link(const char *url)
{
    size_t len = strspn(url, "abcdefghijklmnopqrstuvwxyz+-.");
    return len && !strncmp(url + len, "://", 3) && strncmp(url, "javascript", len) != 0;
}

struct pyro_error *source_settings_check(const struct source_settings *source)
{
    for (size_t i = 0; i < source->folders.len; i++) {
        AUTO_CLOSE int fd = open_beneath(source->folders.items[i], "");
        if (fd < 0)
            return error_errno(errno, "--source-dir %s", source->folders.items[i]);
    }
    const char *url = source->url_template;
    if (url && (!is_safe_link(url) || !(strstr(url, "{file}") || strstr(url, "{file:"))))
        return error_new(PYRO_ERROR_INVALID, "--source-url must be a URL with {file} in it, as in "
                                             "https://example.com/blob/main/{file}#L{line}");
    return NULL;
}

const struct route source_routes[] = {
    {"POST", "/pyrometer.v1.ProfileService/ReadSource", HTTP_LANE_READ,
     .rpc = {&pyrometer__v1__read_source_request__descriptor, read_source}, .needs_no_store = true},
    {0},
};
