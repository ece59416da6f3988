// MD5 (RFC 1321), only so that `hashmod` shards targets as Prometheus and Pyroscope do.
#pragma once

#include "base/macros.h"

/** Returns the digest's last eight bytes, read as a big-endian number. */
uint64_t md5_low_half(const void *data, size_t len);
