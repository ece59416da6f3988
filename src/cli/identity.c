#include "cli/identity.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>

static bool parse_id(const char *text, unsigned *id)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    *id = (unsigned)number;
    return *text >= '0' && *text <= '9' && !*end && number < UINT32_MAX;
}

static struct pyro_error *choose_user(const char *user, struct identity *out)
{
    bool is_number = parse_id(user, &out->uid);
    const struct passwd *entry = is_number ? getpwuid(out->uid) : getpwnam(user);
    if (!entry) {
        out->gid = out->uid;
        return is_number ? NULL
                         : error_new(PYRO_ERROR_INVALID,
                                     "there is no user \"%s\"; give a name or a number", user);
    }
    out->uid = entry->pw_uid;
    out->gid = entry->pw_gid;
    out->name = arena_strdup(&out->text, entry->pw_name);
    out->home = arena_strdup(&out->text, entry->pw_dir);
    return out->name && out->home ? NULL : error_no_memory();
}

static struct pyro_error *choose_group(const char *group, struct identity *out)
{
    if (parse_id(group, &out->gid))
        return NULL;
    const struct group *entry = getgrnam(group);
    if (!entry)
        return error_new(PYRO_ERROR_INVALID, "there is no group \"%s\"; give a name or a number",
                         group);
    out->gid = entry->gr_gid;
    return NULL;
}

static struct pyro_error *list_groups(struct identity *out)
{
    int count = 16;
    do {
        if (!vec_resize(&out->groups, (size_t)count))
            return error_no_memory();
    } while (getgrouplist(out->name, out->gid, out->groups.items, &count) < 0);
    out->groups.len = (size_t)count;
    return NULL;
}

struct pyro_error *identity_choose(const struct identity_flags *flags, struct identity *out)
{
    const char *user = flags->user_name, *group = flags->group_name;
    if (!user && !flags->no_root_drop && !geteuid() && (user = getenv("SUDO_UID")) && !group)
        group = getenv("SUDO_GID");
    out->uid = geteuid();
    out->gid = getegid();
    if (user)
        TRY(choose_user(user, out));
    if (group)
        TRY(choose_group(group, out));
    out->differs = out->uid != geteuid() || out->gid != getegid();
    if (out->differs && geteuid())
        return error_new(PYRO_ERROR_PERMISSION,
                         "only root can run a program as another user or group; use sudo");
    return out->differs && out->name ? list_groups(out) : NULL;
}

void identity_deinit(struct identity *identity)
{
    vec_deinit(&identity->groups);
    arena_deinit(&identity->text);
}

int identity_assume(const struct identity *identity)
{
    if (!identity->differs)
        return 0;
    if (setgroups(identity->groups.len, identity->groups.items) || setgid(identity->gid) ||
        setuid(identity->uid))
        return errno;
    if (identity->name && (setenv("HOME", identity->home, 1) || setenv("USER", identity->name, 1) ||
                           setenv("LOGNAME", identity->name, 1)))
        return errno;
    return 0;
}

void identity_use_for_files(const struct identity *identity)
{
    bool other = identity && identity->differs;
    setfsgid(other ? identity->gid : getegid());
    setfsuid(other ? identity->uid : geteuid());
}
