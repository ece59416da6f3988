#include "workload/placement.h"

#include <string.h>

#include "support/test.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "0f1e2d3c-1111-2222-3333-444455556666"
#define UID_IN_SLICE "0f1e2d3c_1111_2222_3333_444455556666"

static void assert_placed(const char *path, const char *unit, const char *container,
                          const char *pod)
{
    struct placement found;
    placement_of_path(path, strlen(path), &found);
    assert_string_equal(found.unit, unit);
    assert_string_equal(found.container_id, container);
    assert_string_equal(found.pod_uid, pod);
}

TEST(only_a_lasting_service_is_a_unit)
{
    assert_placed("/system.slice/nginx.service/workers", "nginx.service", "", "");
    assert_placed("/system.slice/postgresql@15-main.service", "postgresql@15-main.service", "", "");
    assert_placed("/system.slice/sshd@3-192.0.2.1:22.service", "sshd@.service", "", "");
    assert_placed("/user.slice/user@1000.service/app.slice/shop.service", "shop.service", "", "");
    assert_placed("/user.slice/user@1000.service/init.scope", "", "", "");
    assert_placed("/user.slice/session-4.scope", "", "", "");
    assert_placed("/system.slice/run-u12.service", "", "", "");
}

TEST(each_runtimes_containers_are_recognised)
{
    assert_placed("/docker/" ID, "", ID, "");
    assert_placed("/system.slice/docker-" ID ".scope", "", ID, "");
    assert_placed("/machine.slice/libpod-" ID ".scope/container", "", ID, "");
    assert_placed("/machine.slice/libpod-conmon-" ID ".scope", "", "", "");
    assert_placed("/docker/0" ID, "", "", "");
}

TEST(pods_are_recognised_under_either_driver)
{
    assert_placed("/kubepods/burstable/pod" UID "/" ID, "", ID, UID);
    assert_placed("/kubepods.slice/kubepods-pod" UID_IN_SLICE ".slice/crio-" ID ".scope", "", ID,
                  UID);
    assert_placed("/system.slice/containerd.service/kubepods-besteffort-pod" UID_IN_SLICE
                  ".slice:cri-containerd:" ID,
                  "", ID, UID);
}

TEST(of_nested_containers_the_pods_own_counts)
{
    assert_placed("/docker/" OTHER_ID "/kubepods/pod" UID "/" ID, "", ID, UID);
    assert_placed("/kubepods/pod" UID "/" ID "/docker/" OTHER_ID, "", ID, UID);
}

TEST(the_hierarchy_that_says_most_is_taken)
{
    struct placement found;
    placement_of_listing("4:memory:/docker/" ID "\n1:name=systemd:/docker.service\nbad\n0::/\n",
                         &found);
    assert_string_equal(found.cgroup, "/docker/" ID);
    placement_of_listing("4:memory:/a\n0::/b\n", &found);
    assert_string_equal(found.cgroup, "/b");
}
