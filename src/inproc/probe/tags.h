// The calling thread's tags. Pushing copies into the thread's own record, so it takes no lock and
// no allocation, and a sample has only to copy what is there at that instant.
#pragma once

#include "inproc/probe/probe.h"

/** Pushes tags that one pop ends. False if they do not fit; that still takes its pop. */
bool thread_tags_push(const struct pyro_tag *tags, size_t count);
void thread_tags_pop(void);

/** Copies the tags of any thread of this process, as pairs of C strings. Returns their length. */
size_t thread_tags_copy(pid_t tid, char out[MAX_TAG_BYTES]);
