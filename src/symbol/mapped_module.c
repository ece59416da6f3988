#include "symbol/mapped_module.h"

#include "base/procfs.h"

struct pyro_error *module_open_mapped(pid_t tid, const struct mapped_region *region,
                                      struct module **out)
{
    if (!region->inode)
        return module_open_vdso(out);
    AUTO_FREE char *path = procfs_path_of(region);
    if (!path)
        return error_no_memory();
    int fd = procfs_open_mapped(tid, region);
    if (fd < 0)
        return error_new(PYRO_ERROR_NOT_FOUND, "it is gone, or not readable");
    AUTO_CLOSE int root = procfs_open_other_root(tid);
    return module_open(fd, path, root, out);
}
