// The flags that make a store a cluster's.
#pragma once

#include "cli/options.h"
#include "store/store.h"

/** `options` is a zeroed struct cluster_options. */
#define CLUSTER_FLAGS(options)                                                                     \
    FLAGS({"postgres-url", .value_name = "URL", .help = "a cluster's database",                    \
           .text = &(options).postgres_url},                                                       \
          {"s3-bucket", .value_name = "NAME[/PREFIX]", .help = "a cluster's bucket",               \
           .text = &(options).s3.bucket},                                                          \
          {"s3-endpoint", .value_name = "URL", .help = "the S3 server, unless it is AWS",          \
           .text = &(options).s3.endpoint},                                                        \
          {"s3-region", .value_name = "NAME", .help = "the bucket's region (default $AWS_REGION)", \
           .text = &(options).s3.region},                                                          \
          {"s3-style", .value_name = "STYLE",                                                      \
           .help = "path or virtual: where URLs name the bucket", .text = &(options).s3.style})

/** Leaves `postgres_url` NULL unless they describe a cluster, and refuses half a description. */
struct pyro_error *cluster_flags_check(struct cluster_options *options);
