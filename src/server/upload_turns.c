#include "server/upload_turns.h"

void upload_turns_init(struct upload_turns *turns, size_t capacity)
{
    *turns = (struct upload_turns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, capacity};
}

static bool wait_for_room(struct upload_turns *turns, size_t bytes)
{
    pthread_mutex_lock(&turns->lock);
    bool may_wait = turns->issued - turns->admitted < UPLOAD_TURNS_MAX_WAITING;
    if (may_wait) {
        uint64_t ticket = turns->issued++;
        while (ticket != turns->admitted || turns->used + bytes > turns->capacity)
            pthread_cond_wait(&turns->has_changed, &turns->lock);
        turns->admitted++;
        turns->used += bytes;
        pthread_cond_broadcast(&turns->has_changed);
    }
    pthread_mutex_unlock(&turns->lock);
    return may_wait;
}

struct pyro_error *upload_turn_take(struct upload_turn *turn, size_t bytes)
{
    struct upload_turns *turns = turn->turns;
    if (!turns || bytes <= MAX(turn->bytes, turns->capacity / UPLOAD_TURNS_SMALL_SHARE))
        return NULL;
    upload_turn_end(turn); // two that each waited for the other's share would never wake
    if (!wait_for_room(turns, bytes))
        return error_new(ERROR_EXHAUSTED,
                         "%d uploads of over %zu bytes are waiting for their turn already; try "
                         "again later, or raise --max-decoded-mib",
                         UPLOAD_TURNS_MAX_WAITING, turns->capacity / UPLOAD_TURNS_SMALL_SHARE);
    turn->bytes = bytes;
    return NULL;
}

void upload_turn_end(struct upload_turn *turn)
{
    if (!turn->bytes)
        return;
    struct upload_turns *turns = turn->turns;
    pthread_mutex_lock(&turns->lock);
    turns->used -= turn->bytes;
    turn->bytes = 0;
    pthread_cond_broadcast(&turns->has_changed);
    pthread_mutex_unlock(&turns->lock);
}
