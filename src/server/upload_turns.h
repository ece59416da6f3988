// Reading an upload can take some 30 times its decompressed size, and a few kilobytes of gzip reach
// the largest size. So that all threads together cannot multiply that, large uploads take turns.
#pragma once

#include <pthread.h>

#include "base/error.h"

enum {
    UPLOAD_TURNS_SMALL_SHARE = 16, // an upload of up to this part of the capacity never waits
    UPLOAD_TURNS_MAX_WAITING = 8   // half of the threads that serve uploads
};

/** Threads: any. */
struct upload_turns {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    size_t capacity, used;     // bytes
    uint64_t issued, admitted; // tickets, so that the largest uploads are not passed for ever
};

/** One request's share. It starts zeroed but for `turns`, and without those never waits. */
struct upload_turn {
    struct upload_turns *turns;
    size_t bytes;
};

void upload_turns_init(struct upload_turns *turns, size_t capacity);

/**
 * Waits until the share can be `bytes`, which the capacity must allow. With too many waiting
 * already, it is ERROR_EXHAUSTED.
 */
struct pyro_error *upload_turn_take(struct upload_turn *turn, size_t bytes);
void upload_turn_end(struct upload_turn *turn);
