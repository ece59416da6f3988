#include "workload/pod_table.h"

#include <stdio.h>

#include "discover/kubernetes/meta_labels.h"
#include "support/test.h"

static void put_pod(struct pod_table *table, uint64_t key, const char *uid, const char *container)
{
    char url[80];
    snprintf(url, sizeof url, "containerd://%s", container);
    json_t *pod = json_pack("{s{ssss}s{s[{ssss}]}}", "metadata", "name", uid, "uid", uid, "status",
                            "containerStatuses", "name", "web", "containerID", url);
    assert_ok(pod_table_update(table, key, pod));
    json_decref(pod);
}

// Returns "POD/CONTAINER".
static const char *describe(const struct pod_table *table, const char *uid, const char *container)
{
    static char text[128];
    struct placement placement = {0};
    snprintf(placement.pod_uid, sizeof placement.pod_uid, "%s", uid);
    snprintf(placement.container_id, sizeof placement.container_id, "%s", container);
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(label_set_deinit) struct label_set labels = {0};
    pod_table_describe(table, &placement, &labels, &arena);
    snprintf(text, sizeof text, "%s/%s", label_set_get(&labels, META "pod_name"),
             label_set_get(&labels, META "pod_container_name"));
    return text;
}

TEST(a_pod_is_found_by_its_container_or_its_uid)
{
    AUTO(pod_table_deinit) struct pod_table table = {0};
    put_pod(&table, 1, "shop", "c1");
    assert_string_equal(describe(&table, "", "c1"), "shop/web");
    assert_string_equal(describe(&table, "shop", "sandbox"), "shop/");
    assert_string_equal(describe(&table, "", ""), "/");
}

TEST(a_container_that_has_been_restarted_is_still_known)
{
    AUTO(pod_table_deinit) struct pod_table table = {0};
    put_pod(&table, 1, "shop", "c1");
    put_pod(&table, 1, "shop", "c2");
    assert_string_equal(describe(&table, "shop", "c1"), "shop/web");
    assert_int_equal(table.pods.len, 1);
}

TEST(only_the_latest_pods_that_have_gone_are_remembered)
{
    AUTO(pod_table_deinit) struct pod_table table = {0};
    put_pod(&table, 0, "lasting", "c");
    for (unsigned key = 1; key <= 1000; key++) {
        char uid[16];
        snprintf(uid, sizeof uid, "job%u", key);
        put_pod(&table, key, uid, uid);
        assert_ok(pod_table_update(&table, key, NULL));
    }
    assert_string_equal(describe(&table, "lasting", "c"), "lasting/web");
    assert_string_equal(describe(&table, "job1000", "job1000"), "job1000/web");
    assert_string_equal(describe(&table, "job1", "job1"), "/");
    assert_in_range(table.pods.len, 2, 300);
}
