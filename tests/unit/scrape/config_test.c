#include "base/clock.h"
#include "jobs.h"

static void collect(void *lines, enum log_level level, const char *line)
{
    (void)level;
    buf_printf(lines, "%s\n", line);
}

// The keys go on line 2 of a job.
static struct pyro_error *job_with(const char *keys)
{
    AUTO(buf_deinit) struct buf yaml = {0};
    buf_printf(&yaml, "- job-name: j\n  %s", keys);
    AUTO(scrape_config_release) struct scrape_config *config = NULL;
    return read_jobs(buf_str(&yaml), NULL, &config);
}

TEST(a_job_needs_only_a_name)
{
    AUTO(scrape_config_release) struct scrape_config *config = NULL;
    assert_ok(read_jobs("[]", NULL, &config));
    assert_null(config);
    assert_ok(read_jobs("- job-name: j", NULL, &config));
    const struct scrape_job *job = config->jobs.items;
    assert_int_equal(job->interval_ns, 10 * NS_PER_SEC);
    assert_int_equal(job->timeout_ns, 15 * NS_PER_SEC);
    assert_string_equal(job->scheme, "http");
    assert_true(job->http.follows_redirects);
}

TEST(keys_may_be_spelt_with_underscores)
{
    AUTO(scrape_config_release) struct scrape_config *config = NULL;
    assert_ok(read_jobs("- {job_name: j, basic_auth: {username: u}, body_size_limit: 2 MiB,"
                        "   file_sd_configs: [{files: [a.json, /b.json]}]}",
                        NULL, &config));
    const struct scrape_job *job = config->jobs.items;
    assert_string_equal(job->http.user, "u");
    assert_int_equal(job->body_limit, 2 << 20);
    assert_string_equal(job->files.items->patterns.items[0], "/nonexistent/a.json");
    assert_string_equal(job->files.items->patterns.items[1], "/b.json");
}

TEST(what_has_no_effect_is_a_warning)
{
    AUTO(buf_deinit) struct buf lines = {0};
    AUTO(scrape_config_release) struct scrape_config *config = NULL;
    assert_ok(read_jobs("- job-name: j\n  enabled-profiles: [cpu]\n  ec2-sd-configs: []\n"
                        "  kubernetes-sd-configs: [{role: ingress}]",
                        &(struct log){LOG_LEVEL_WARN, collect, &lines}, &config));
    assert_string_equal(buf_str(&lines),
                        "line 3: ignoring \"ec2-sd-configs\", which a scrape job does not support\n"
                        "line 4: ignoring the role ingress, which is not supported\n");
}

#define KUBE(keys) "kubernetes-sd-configs: [{api-server: 'https://127.0.0.1:1', " keys "}]"

TEST(faults_in_a_job_name_their_line)
{
    static const char *const cases[][2] = {
        {"job_name: k", "job-name is given twice"},
        {"scheme: ftp", "scheme must be http or https"},
        {"tenant: ''", "tenant: a tenant's name has 1 to"},
        {"tenant: a|b", "tenant: it names several"},
        {"scrape-interval: 10", "scrape-interval must be a duration"},
        {"scrape-timeout: 1ms", "scrape-timeout must be a duration"},
        {"body-size-limit: 1.5MB", "body-size-limit must be a whole size"},
        {"use-delta-profiles: maybe", "use-delta-profiles must be true or false"},
        {"enabled-profiles: cpu", "enabled-profiles must be a list"},
        {"enabled-profiles: [heap]", "there is no profile \"heap\""},
        {"profiles: {own: {}}", "the profile \"own\" is not a standard one"},
        {"profiles: {cpu: {path: '/p?seconds=1'}}", "put what follows the ? under params"},
        {"static-configs: [{target: [a]}]", "a group of targets has no key \"target\""},
        {"static-configs: [{targets: [{a: 1}]}]", "each item of targets must be a single value"},
        {"static-configs: [{labels: {a/b: c}}]", "\"a/b\" is not a label's name"},
        {"static-configs: [{targets: [a:1]}]", "the target has no name"},
        {"static-configs: [{application: a, targets: 'http://a:1'}]", "the address must be"},
        {"relabel-configs: [{action: rename}]", "there is no action \"rename\""},
        {"relabel-configs: [{regex: a}]", "replace needs a target-label"},
        {"relabel-configs: [{action: keep, regex: '('}]", "regex: missing closing"},
        {"relabel-configs: [{action: keep, regexp: a}]", "a relabelling rule has no key"},
        {"relabel-configs: [{action: hashmod, target-label: a}]", "hashmod needs a whole modulus"},
        {"relabel-configs: [{action: labeldrop, source-labels: [a]}]", "labeldrop matches"},
        {"file-sd-configs: [{}]", "file discovery needs files"},
        {"http-sd-configs: [{url: 'http://u:p@127.0.0.1/'}]", "url must be"},
        {KUBE("role: pods"), "role must be pod"},
        {KUBE("role: pod, selectors: [{role: node}]"), "role pod takes no selector for node"},
        {KUBE("role: pod, namespaces: {names: [a/b]}"), "\"a/b\" is no namespace's name"},

        // To go on without these would silently drop authentication.
        {"oauth2: {client-id: a}", "oauth2 is not supported"},
        {KUBE("role: pod, kubeconfig-file: k"), "kubeconfig-file is not supported"},
        {"basicauth: {username: u}", "a scrape job has no key \"basicauth\""},
        {"tenant-id: a", "a scrape job has no key \"tenant-id\""},
        {"basic-auth: {username: u, pasword: p}", "basic-auth has no key \"pasword\""},
        {"basic-auth: {password: p}", "basic-auth needs a username"},
        {"bearer-token: ''", "bearer-token is empty"},
        {"bearer-token:", "bearer-token is empty"},
        {"authorization: {type: Token}", "authorization needs credentials"},
        {"bearer-token-file: t", "bearer-token-file: /nonexistent/t: No such file"},
        {"tls-config: {cert-file: c}", "cert-file and key-file go together"},
        {"tls-config: {min-version: TLS13}", "tls-config has no key"},
        {"proxy-url: 127.0.0.1:1", "proxy-url must begin with"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buf_deinit) struct buf expected = {0};
        buf_printf(&expected, "line 2: %s", cases[i][1]);
        assert_error(job_with(cases[i][0]), buf_str(&expected));
    }
    assert_error(job_with("\n- job-name: j"), "line 3: two jobs are named \"j\"");
    assert_error(job_with("\n- scheme: http"), "line 3: a job needs a job-name");
    assert_error(job_with("bearer-token: t\n  basic-auth: {username: u}"), "give only one of");
}
