// A process that generates code, as far as its files go: they are named after the pid that it sees,
// lie in the folders that it sees, and belong to its user. It may have put anything there.
#pragma once

#include <sys/stat.h>

#include "base/buf.h"

struct jit_target {
    pid_t pid;
    pid_t own_pid; // in its own PID namespace
    uid_t uid;
    gid_t gid;
    uint64_t start_ticks;
    int64_t start_ns; // since the Unix epoch, or a little before
    bool was_seen;    // while it still ran; if not, the rest is a guess
    int proc_fd, tmp_fd;
    struct buf arguments, environment; // texts that each end in a NUL
};

/** A process that has gone is taken to have been like us, and to have begun at `earliest_ns`. */
void jit_target_init(struct jit_target *target, pid_t pid, int64_t earliest_ns);
void jit_target_deinit(struct jit_target *target);

/** Whether a process that was met earlier is the one that has been met now. */
bool jit_target_is_same(const struct jit_target *earlier, const struct jit_target *now);

/** Returns the letter of its state, as ps shows it; or 0 once it has ended. */
char jit_target_state(const struct jit_target *target);

/** Appends a file of its folder in /proc. */
bool jit_target_read_proc(const struct jit_target *target, const char *name, struct buf *out);

/** Returns the value of a variable that it was started with, or NULL. */
const char *jit_target_variable(const struct jit_target *target, const char *name);

/** Whether one of its arguments has this text in it. */
bool jit_target_has_argument(const struct jit_target *target, const char *part);

/** Returns how many bytes of its memory could be read. */
size_t jit_target_read(const struct jit_target *target, uint64_t runtime_addr, void *out,
                       size_t len);

/** Returns an O_PATH descriptor, or -1. No link leads out of the process's root. */
int jit_target_open_folder(const struct jit_target *target, const char *path);

/** Whether a name is that of a plain file which this very process can have written. */
bool jit_target_has_file(const struct jit_target *target, int folder_fd, const char *name,
                         struct stat *status);

/** Opens such a file for reading, or returns -1. */
int jit_target_open_file(const struct jit_target *target, int folder_fd, const char *name);

/** Calls `visit` with each name in a folder, until it returns true. Returns whether it did. */
bool folder_any(int parent_fd, const char *path, void *context,
                bool (*visit)(void *context, const char *name));
