#include "agent/delivery.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "agent/push_request.h"
#include "base/clock.h"
#include "base/file.h"
#include "format/format.h"
#include "format/output_file.h"

enum {
    LONGEST_NAME_PART = 80
};

struct pyro_error *delivery_init(struct delivery *delivery, const struct destinations *destinations,
                                 sem_t *has_messages)
{
    delivery->on_profile = destinations->on_profile;
    delivery->context = destinations->context;
    if (destinations->upload.server.address)
        TRY(uploader_create(&destinations->upload, has_messages, &delivery->uploader));
    const char *folder = destinations->folder;
    if (!folder)
        return NULL;
    TRY(dir_create(folder, 0777));
    if (!(delivery->folder = realpath(folder, NULL)) || access(folder, W_OK | X_OK))
        return error_errno(errno, "writing profiles to %s", folder);
    return NULL;
}

void delivery_deinit(struct delivery *delivery)
{
    uploader_destroy(delivery->uploader);
    free(delivery->folder);
}

void delivery_begin_session(struct delivery *delivery)
{
    uint64_t id;
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = (uint64_t)clock_wall_ns() ^ (uint64_t)getpid() << 40;
    snprintf(delivery->session_id, sizeof delivery->session_id, "%016" PRIx64, id);
}

static void add_comment(struct pyro_profile *profile, const char *name, const char *value)
{
    AUTO(buf_deinit) struct buf text = {0};
    buf_printf(&text, "%s=%s", name, value);
    uint32_t id = profile_add_string(profile, buf_str(&text));
    profile->failed |= text.failed || !vec_push(&profile->comments, id);
}

// A file has no other place for its tags, and a server tells retries by the profile's bytes.
static struct pyro_error *describe_origin(const struct delivery *delivery, const struct tags *tags,
                                          struct pyro_profile *profile)
{
    vec_each (tag, &tags->labels)
        add_comment(profile, tag->name, tag->value);
    add_comment(profile, "session", delivery->session_id);
    return profile_error(profile);
}

static void append_name_part(struct buf *path, const char *text)
{
    for (size_t i = 0; text[i] && i < LONGEST_NAME_PART; i++) {
        bool is_plain = isalnum((unsigned char)text[i]) || text[i] == '-';
        buf_u8(path, is_plain ? (uint8_t)text[i] : '_');
    }
    buf_u8(path, '.');
}

// The name is like "shop.process_cpu.20260131T235950.000123456Z.4711.pb.gz".
static struct pyro_error *write_file(const char *folder, const char *name, const struct tags *tags,
                                     int64_t time_ns, const struct buf *pprof)
{
    char second[32];
    struct tm parts;
    strftime(second, sizeof second, "%Y%m%dT%H%M%S",
             gmtime_r(&(time_t){time_ns / NS_PER_SEC}, &parts));
    AUTO(buf_deinit) struct buf path = {0};
    buf_printf(&path, "%s/", folder);
    append_name_part(&path, tags_get(tags, LABEL_SERVICE));
    append_name_part(&path, name);
    buf_printf(&path, "%s.%09" PRId64 "Z.%d.pb.gz", second, time_ns % NS_PER_SEC, getpid());
    const char *text = buf_str(&path);
    TRY(buf_error(&path));
    struct output_file file;
    return error_wrap(output_file_find(text, &file)
                          ?: output_file_write(&file, pprof->data, pprof->len),
                      "writing to %s", folder);
}

static struct pyro_error *encode_and_store(const struct delivery *delivery, const char *name,
                                           const struct tags *tags, struct pyro_profile *profile,
                                           struct buf *request)
{
    AUTO(buf_deinit) struct buf pprof = {0};
    TRY(describe_origin(delivery, tags, profile));
    TRY(format_write(profile, PROFILE_FORMAT_PPROF, NULL, &pprof));
    AUTO(error_release)
    struct pyro_error *unwritten =
        delivery->folder ? write_file(delivery->folder, name, tags, profile->time_ns, &pprof)
                         : NULL;
    if (delivery->uploader)
        TRY(push_request_add(request, name, tags, delivery->session_id, &pprof));
    return TAKE(unwritten);
}

static struct pyro_error *call_back(const struct delivery *delivery, const char *name,
                                    const struct tags *tags, struct pyro_profile *profile)
{
    AUTO_FREE struct pyro_tag *list = calloc(tags->labels.len + 1, sizeof *list);
    if (!list)
        return error_no_memory();
    for (size_t i = 0; i < tags->labels.len; i++)
        list[i] = (struct pyro_tag){tags->labels.items[i].name, tags->labels.items[i].value};
    delivery->on_profile(delivery->context, name, list, profile);
    return NULL;
}

struct pyro_error *delivery_add(const struct delivery *delivery, const char *name,
                                const struct tags *tags, struct pyro_profile *profile,
                                struct buf *request)
{
    // One destination's failure does not keep the profile from the others.
    AUTO(error_release) struct pyro_error *error = NULL;
    if (delivery->uploader || delivery->folder)
        error = encode_and_store(delivery, name, tags, profile, request);
    if (delivery->on_profile)
        TRY(call_back(delivery, name, tags, profile));
    return TAKE(error);
}
