// The thread that writes. The batches that queue up during one write share the next.
#pragma once

#include "store/journal.h"

struct writer;

/** Recovers from the last run, and starts the thread. */
struct pyro_error *writer_create(struct store *store, struct writer **out);

/** Writes what is queued, and stops. Accepts NULL. */
void writer_destroy(struct writer *writer);

/** Threads: any. */
size_t writer_queued_bytes(struct writer *writer);

/** Returns PYRO_ERROR_UNAVAILABLE while the queue is full. Threads: any. */
struct pyro_error *writer_check_room(struct writer *writer);

/** Takes the batch, and calls its `done` later. Threads: any. */
void writer_enqueue(struct writer *writer, struct batch *batch);
