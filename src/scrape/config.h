// The jobs under `scrape-configs`, checked and with their defaults. Text that is unset is NULL.
#pragma once

#include "scrape/relabel.h"
#include "scrape/scraper.h"

#define MIN_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_INTERVAL_NS (86400 * NS_PER_SEC)

/** A secret as it was given, or a file that is read for each request, so that it may rotate. */
struct secret {
    const char *text, *file;
};

struct http_options {
    const char *user;      // makes the secret a password
    const char *auth_type; // makes it a token, as "Bearer" does
    struct secret secret;
    const char *ca_file, *cert_file, *key_file, *server_name, *proxy_url;
    bool skips_verification, follows_redirects;
};

struct url_param {
    const char *name, *value;
};

struct sample_type_rule {
    const char *type;
    bool is_cumulative;
};

/** One page of a target, such as "mem". */
struct profile_config {
    const char *name;
    const char *series_name; // the first part of its type IDs
    const char *path;
    VEC(struct url_param) params;
    VEC(struct sample_type_rule) sample_types;
    bool is_enabled;
    bool is_timed; // it records for ?seconds=N, which is the interval unless that is given
};

struct file_discovery {
    struct text_list patterns;
    int64_t refresh_ns;
};

struct http_discovery {
    const char *url;
    int64_t refresh_ns;
    struct http_options http;
};

enum kube_role {
    KUBE_POD,
    KUBE_SERVICE,
    KUBE_ENDPOINTS,
    KUBE_ENDPOINT_SLICE,
    KUBE_NODE,
    KUBE_ROLE_COUNT
};

struct kube_selector {
    const char *label, *field;
};

struct kube_discovery {
    enum kube_role role;
    const char *api_server; // with no slash at the end
    struct http_options http;
    struct text_list namespaces; // none: all
    struct kube_selector selectors[KUBE_ROLE_COUNT];
};

struct scrape_job {
    const char *name, *tenant, *scheme;
    int64_t interval_ns, timeout_ns;
    size_t body_limit; // 0: the server's
    struct http_options http;
    VEC(struct profile_config) profiles;
    VEC(struct relabel_rule) rules;

    struct target_list static_targets;
    VEC(struct file_discovery) files;
    VEC(struct http_discovery) services;
    VEC(struct kube_discovery) clusters;
};

struct scrape_config {
    VEC(struct scrape_job) jobs;
    struct arena arena;
};
