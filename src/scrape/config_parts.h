// The readers of a job's sections.
#pragma once

#include "scrape/config.h"

// Each of these adds to the job.
struct pyro_error *read_file_discovery(const struct config_reader *reader,
                                       const struct yaml_node *map, struct scrape_job *job);
struct pyro_error *read_http_discovery(const struct config_reader *reader,
                                       const struct yaml_node *map, struct scrape_job *job);
struct pyro_error *read_kube_discovery(const struct config_reader *reader,
                                       const struct yaml_node *map, struct scrape_job *job);

/** `profiles` and `enabled` may be NULL. */
struct pyro_error *read_profiles(const struct config_reader *reader,
                                 const struct yaml_node *profiles, const struct yaml_node *enabled,
                                 bool uses_deltas, struct scrape_job *job);
