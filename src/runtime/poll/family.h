// Finds the descendants of a process as they are born, with no privilege and no help from them.
//
// The kernel hands out pids in order and tells the latest, so only the new ones need a look.
#pragma once

#include "base/map.h"
#include "base/procfs.h"

struct family {
    struct map members; // by pid: a digest of where its program lay, which a fork keeps
    int latest_fd;
    pid_t latest;
    int64_t searched_at_ns;
    bool is_due; // a member has stirred since the last search
    VEC(struct unborn) unborn;
};

/** Appends to `found` the descendants that `pid` has now. */
struct pyro_error *family_init(struct family *family, pid_t pid, pid_list *found);
void family_deinit(struct family *family);

/** Appends the new descendants to `found`. Unless a member `has_stirred`, some may come later. */
struct pyro_error *family_update(struct family *family, int64_t now_ns, bool has_stirred,
                                 pid_list *found);

/** Call it when a member has gone. */
void family_forget(struct family *family, pid_t pid);

/** Call it when a member may have begun another program. */
void family_note_program(struct family *family, pid_t pid);
