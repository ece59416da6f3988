#include "scrape/target_plan.h"

#include "base/clock.h"
#include "jobs.h"
#include "scrape/target_groups.h"

// The plan is its labels, and then "; URL TIMEOUT" for each profile.
static void expect(const char *job_keys, const char *address, const char *labels,
                   const char *expected)
{
    AUTO(buf_deinit) struct buf job = {0}, group = {0}, text = {0};
    buf_printf(&job, "- {job-name: j, %s}", job_keys);
    buf_printf(&group, "- {targets: ['%s'], labels: {%s}}", address, labels);
    AUTO(scrape_config_release) struct scrape_config *config = NULL;
    assert_ok(read_jobs(buf_str(&job), NULL, &config));
    AUTO(target_list_deinit) struct target_list list = {0};
    assert_ok(target_groups_parse(group.data, group.len, false, &list));
    AUTO(target_plan_deinit) struct target_plan plan = {0};
    assert_ok(target_plan_make(config->jobs.items, list.targets.items, &plan));
    write_labels(&plan.labels, "", &text);
    vec_each (profile, &plan.profiles)
        buf_printf(&text, "; %s %ds%s", profile->shown_url, (int)(profile->timeout_ns / NS_PER_SEC),
                   profile->is_delta ? " delta" : "");
    assert_string_equal(plan.fault ?: buf_str(&text), expected);
}

#define CPU "enabled-profiles: [cpu]"
#define MEM "enabled-profiles: [mem]"
#define APP "__name__: app"
#define PLAIN "instance=h:1 job=j service_name=app; http://h:1"

TEST(a_cpu_profile_lasts_the_whole_interval)
{
    expect(CPU, "h:1", APP, PLAIN "/debug/pprof/profile?seconds=10 25s delta");
    expect(CPU, "h:1", APP ", __scrape_interval__: 1500ms, __scrape_timeout__: 1s",
           PLAIN "/debug/pprof/profile?seconds=2 3s delta");
    expect(CPU ", profiles: {cpu: {params: {seconds: [3]}}}", "h:1", APP,
           PLAIN "/debug/pprof/profile?seconds=3 18s delta");
}

TEST(pages_that_give_deltas_are_not_subtracted_again)
{
    expect(MEM, "h:1", APP, PLAIN "/debug/pprof/heap 15s");
    expect(MEM ", use-delta-profiles: true", "h:1", APP, PLAIN "/debug/pprof/delta_heap 15s delta");
    expect(MEM, "h:1", APP ", __profile_mem_path: delta_heap", PLAIN "/delta_heap 15s delta");
    expect(MEM, "h:1", APP ", __profile_mem_param_seconds: 5",
           PLAIN "/debug/pprof/heap?seconds=5 20s delta");
}

TEST(labels_override_the_job)
{
    expect(CPU, "h:1", APP ", __profile_cpu_enabled: false, __profile_block_enabled: true",
           PLAIN "/debug/pprof/block 15s");
    expect(CPU, "h:1", APP ", __profile_cpu_enabled: false", "");
    expect(MEM ", profiles: {mem: {params: {gc: 0, key: secret}}}", "h:1",
           APP ", __profile_mem_param_gc: 1, __profile_mem_path: '/a b?c#d'",
           PLAIN "/a%20b%3Fc%23d?key=hidden&gc=1 15s");
    expect(MEM, "[::1]", APP ", __scheme__: https, __spy_name__: gospy, __meta_a: b, job: k",
           "instance=[::1]:443 job=k pyroscope_spy=gospy service_name=app; "
           "https://[::1]:443/debug/pprof/heap 15s");
    expect(MEM, "h:1", APP ", service_name: s, instance: i",
           "app_name=app instance=i job=j service_name=s; http://h:1/debug/pprof/heap 15s");
}

TEST(a_target_that_cannot_be_scraped_says_why)
{
    static const char *const addresses[] = {"", "http://h:1", "h:1/x", "u:p@h:1", "h:0", "h:1?"};
    for (size_t i = 0; i < ARRAY_LEN(addresses); i++)
        expect(CPU, addresses[i], APP,
               "the address must be host:port, with no scheme, password or path");
    expect(CPU, "h:1", "", "the target has no name; set application, or the label __name__");
    expect(CPU, "h:1", APP ", __scheme__: file", "__scheme__ must be http or https");
    expect(CPU, "h:1", APP ", __profile_mem_enabled: 1",
           "__profile_mem_enabled must be true or false");
    expect(CPU, "h:1", APP ", __scrape_interval__: 0",
           "__scrape_interval__ must be a duration from 100ms to 24h");
    expect(CPU, "h:1", APP ", __profile_cpu_param_seconds: nan",
           "the parameter seconds must be a number above 0");
}
