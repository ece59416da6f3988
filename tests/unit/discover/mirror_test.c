#include "discover/kubernetes/mirror.h"

#include <string.h>

#include "support/test.h"

#define OBJECT(name, version)                                                                      \
    "{\"metadata\":{\"name\":\"" name "\",\"resourceVersion\":\"" version "\"}}"
#define PAGE(next, items)                                                                          \
    "{\"metadata\":{\"resourceVersion\":\"1\",\"continue\":\"" next "\"},\"items\":[" items "]}"
#define EVENT(type, object) "{\"type\":\"" type "\",\"object\":" object "}\n"

struct watcher {
    struct kube_mirror mirror;
    struct buf changes, events;
};

static void watcher_deinit(struct watcher *watcher)
{
    kube_mirror_deinit(&watcher->mirror);
    buf_deinit(&watcher->changes);
    buf_deinit(&watcher->events);
}

static void note_change(void *changes, enum kube_role role, uint64_t key, json_t *object)
{
    for (char name[] = "a"; *name <= 'z'; (*name)++)
        if (key == kube_key(role, "", name))
            buf_printf(changes, "%c%s", object ? '+' : '-', name);
}

#define WATCHER(name)                                                                              \
    AUTO(watcher_deinit) struct watcher name = {{KUBE_POD, note_change, &(name).changes}}

static struct pyro_error *page(struct watcher *watcher, const char *json)
{
    return kube_mirror_take_page(&watcher->mirror, json, strlen(json));
}

static struct pyro_error *events(struct watcher *watcher, const char *lines)
{
    buf_puts(&watcher->events, lines);
    return kube_mirror_take_events(&watcher->mirror, &watcher->events);
}

TEST(only_a_complete_list_removes_what_it_lacks)
{
    WATCHER(w);
    assert_ok(page(&w, PAGE("", OBJECT("a", "") "," OBJECT("b", "") "," OBJECT("c", ""))));
    kube_mirror_restart(&w.mirror);
    assert_ok(page(&w, PAGE("more", OBJECT("b", ""))));
    kube_mirror_restart(&w.mirror);
    assert_ok(page(&w, PAGE("more", OBJECT("a", ""))));
    assert_int_equal(w.mirror.version.len, 0);
    assert_ok(page(&w, PAGE("", OBJECT("c", ""))));
    assert_string_equal(buf_str(&w.changes), "+a+b+c+b+a+c-b");
}

TEST(events_may_arrive_a_byte_at_a_time)
{
    WATCHER(w);
    assert_ok(page(&w, PAGE("", "")));
    const char *all = EVENT("ADDED", OBJECT("a", "2")) EVENT("MODIFIED", OBJECT("a", "3"))
        EVENT("DELETED", OBJECT("a", "4")) EVENT("BOOKMARK", OBJECT("", "9"));
    for (; *all; all++)
        assert_ok(events(&w, (char[]){*all, '\0'}));
    assert_string_equal(buf_str(&w.changes), "+a+a-a");
    assert_string_equal(buf_str(&w.mirror.version), "9");
    assert_int_equal(w.events.len, 0);
}

TEST(a_version_that_is_too_old_asks_for_a_list_and_is_no_failure)
{
    WATCHER(w);
    assert_ok(page(&w, PAGE("", OBJECT("a", ""))));
    assert_ok(events(&w, EVENT("ERROR", "{\"code\":410}")));
    assert_int_equal(w.mirror.version.len, 0);
    assert_string_equal(buf_str(&w.changes), "+a");
}

TEST(a_reply_that_is_no_list_removes_nothing)
{
    WATCHER(w);
    assert_ok(page(&w, PAGE("", OBJECT("a", "\\u0000"))));
    assert_error(events(&w, EVENT("ERROR", "{\"code\":500,\"message\":\"etcd\"}")), "etcd");
    assert_error(page(&w, "<html>"), "not JSON");
    assert_error(page(&w, "{}"), "not a list");
    assert_string_equal(buf_str(&w.changes), "+a");
}
