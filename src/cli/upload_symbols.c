#include "cli/upload_symbols.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "symbol/module_names.h"

enum {
    STATUS_STORED = 201, // any other success means that the server has better ones
    TIMEOUT_SECONDS = 600,
};

// Debug files are sought beside the real file, by its full path.
static struct pyro_error *open_module(const char *path, struct module **out)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    int fd = real_path ? open(real_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    return fd < 0 ? error_errno(errno, "opening %s", path)
                  : module_open_for_names(fd, real_path, out);
}

struct pyro_error *upload_symbols(const struct remote_server *remote, const char *path,
                                  const struct log *log)
{
    AUTO(module_release) struct module *module = NULL;
    TRY(open_module(path, &module));
    AUTO(buf_deinit) struct buf table = {0};
    struct names_summary summary;
    TRY(error_wrap(module_write_names(module, &table, &summary), "reading the symbols of %s",
                   path));
    if (summary.is_stripped)
        log_warn(log,
                 "%s is stripped, so only the functions that it exports get names; upload it as it "
                 "was before, or its debug file",
                 path);

    AUTO(remote_link_deinit) struct remote_link link = {0};
    AUTO(buf_deinit) struct buf reply = {0};
    struct remote_request request = {"/symbols", &table, TIMEOUT_SECONDS * NS_PER_SEC};
    int status = 0;
    TRY(error_wrap(remote_post(remote, &link, &request, &reply, &status),
                   "uploading the symbols of %s (%zu bytes) to %s", path, table.len,
                   remote->shown_url));
    double percent = 100.0 / (double)summary.code_bytes;
    if (status == STATUS_STORED)
        log_info(log,
                 "uploaded the symbols of %s, build id %s: names for %.0f%% of its code, lines for "
                 "%.0f%%",
                 path, module_build_id(module), percent * (double)summary.coverage.named,
                 percent * (double)summary.coverage.with_lines);
    else
        log_info(log, "the server keeps the better symbols that it has for %s, build id %s", path,
                 module_build_id(module));
    return NULL;
}
