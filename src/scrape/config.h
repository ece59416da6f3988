// The jobs under `scrape-configs`, checked and with their defaults. Text that is unset is NULL.
#pragma once

#include "discover/kubernetes/cluster.h"
#include "discover/relabel.h"
#include "scrape/scraper.h"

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

struct scrape_job {
    const char *name, *tenant, *scheme;
    const char *duty; // under which a cluster's nodes split its targets
    int64_t interval_ns, timeout_ns;
    size_t body_limit; // 0: the server's
    struct http_options http;
    VEC(struct profile_config) profiles;
    relabel_rules rules;

    struct target_list static_targets;
    VEC(struct file_discovery) files;
    VEC(struct http_discovery) services;
    VEC(struct kube_discovery) clusters;
};

struct scrape_config {
    VEC(struct scrape_job) jobs;
    struct arena arena;
};
