#include "workload/labeller.h"

#include <stdio.h>

#include "discover/kubernetes/meta_labels.h"
#include "support/test.h"

#define LABELS(...) ((const struct series_label[]){__VA_ARGS__, {0}})

// Returns "" for a process that is dropped.
static const char *service_of(struct labeller_options options, const struct series_label *known)
{
    static char service[128];
    AUTO(labeller_release) struct labeller *labeller = NULL;
    assert_ok(labeller_create(&options, &labeller));
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(label_set_deinit) struct label_set labels = {0};
    label_set_put(&labels, "program", "gunicorn");
    for (; known->name; known++)
        label_set_put(&labels, known->name, known->value);
    assert_ok(labeller_finish(labeller, false, &labels, &arena));
    snprintf(service, sizeof service, "%s", label_set_get(&labels, LABEL_SERVICE));
    return service;
}

#define assert_service(expected, ...)                                                              \
    assert_string_equal(service_of((struct labeller_options){0}, LABELS(__VA_ARGS__)), expected)

TEST(a_service_is_named_by_its_pod_or_else_its_unit_or_else_its_program)
{
    assert_service("shop", {META "pod_label_app", "shop"}, {"systemd_unit", "web.service"});
    assert_service("web", {"systemd_unit", "web.service"});
    assert_service("postgresql", {"systemd_unit", "postgresql@15-main.service"});
    assert_service("gunicorn", {"container_id", "0123"});
    assert_service("kernel", {"__meta_process_kernel_thread", "true"});
}

TEST(a_pod_without_a_name_label_is_named_by_what_outlasts_it)
{
    assert_service("shop", {META "pod_name", "shop-7d9f8-x2x"},
                   {META "pod_controller_name", "shop-7d9f8"},
                   {META "pod_label_pod_template_hash", "7d9f8"});
    assert_service("backup", {META "pod_name", "backup-29012345-x2x"},
                   {META "pod_controller_kind", "Job"},
                   {META "pod_controller_name", "backup-29012345"});
    assert_service("db-eu", {META "pod_name", "db-eu-0"}, {META "pod_controller_name", "db-eu"});
    assert_service("etcd", {META "pod_name", "etcd-node-1"}, {META "pod_controller_kind", "Node"},
                   {META "pod_controller_name", "node-1"});
    assert_service("debug", {META "pod_name", "debug"});
}

TEST(only_services_keeps_units_and_containers)
{
    struct labeller_options options = {.only_services = true};
    assert_string_equal(service_of(options, LABELS({"systemd_unit", "web.service"})), "web");
    assert_string_equal(service_of(options, LABELS({"container_id", "0123"})), "gunicorn");
    assert_string_equal(service_of(options, LABELS({"program", "vim"})), "");
}
