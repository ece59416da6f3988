// The memory of another process, which runs on while we read it.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct remote;

/** Reads at once, past every cache. On failure it zeroes `out`. */
bool remote_read(struct remote *remote, uint64_t runtime_addr, void *out, size_t len);

/** Gives 0 on failure. */
uint64_t remote_word(struct remote *remote, uint64_t runtime_addr);
