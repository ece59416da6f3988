#include "runtime/poll/spans.h"

#include "base/clock.h"
#include "base/sorted.h"
#include "base/vec.h"

static const int64_t MEMORY_NS = 60 * NS_PER_SEC;

struct span {
    int64_t start, end;
    pid_t pid;
};

typedef VEC(struct span) span_list;

static void span_list_destroy(span_list *list)
{
    if (list)
        vec_deinit(list);
    free(list);
}

void spans_deinit(struct spans *spans)
{
    map_each (entry, &spans->by_tid)
        span_list_destroy(entry->pointer);
    map_deinit(&spans->by_tid);
    pthread_mutex_destroy(&spans->lock);
}

static void prune(struct spans *spans, int64_t now_ns)
{
    spans->pruned_at_ns = now_ns;
    AUTO(vec_deinit) VEC(uint64_t) emptied = {0};
    map_each (entry, &spans->by_tid) {
        span_list *list = entry->pointer;
        size_t old = 0;
        while (list && old < list->len && list->items[old].end < now_ns - MEMORY_NS)
            old++;
        if (list && old < list->len)
            vec_splice(list, 0, old, 0);
        else if (vec_push(&emptied, entry->key))
            span_list_destroy(list);
    }
    vec_each (tid, &emptied)
        map_remove(&spans->by_tid, *tid);
}

void spans_set(struct spans *spans, pid_t pid, pid_t tid, bool is_covered, int64_t now_ns)
{
    pthread_mutex_lock(&spans->lock);
    if (now_ns - spans->pruned_at_ns > MEMORY_NS / 4)
        prune(spans, now_ns);
    struct map_entry *entry = map_put(&spans->by_tid, (uint64_t)tid);
    if (entry && !entry->pointer)
        entry->pointer = calloc(1, sizeof(span_list));
    span_list *list = entry ? entry->pointer : NULL;
    if (list && is_covered)
        (void)vec_push(list, (struct span){now_ns, INT64_MAX, pid});
    else if (list && list->len)
        list->items[list->len - 1].end = MIN(list->items[list->len - 1].end, now_ns);
    pthread_mutex_unlock(&spans->lock);
}

bool spans_have(struct spans *spans, pid_t pid, pid_t tid, int64_t time_ns)
{
    pthread_mutex_lock(&spans->lock);
    const span_list *list = map_pointer(&spans->by_tid, (uint64_t)tid);
    size_t count = list ? count_starting_by(list, time_ns) : 0;
    bool has = count && list->items[count - 1].pid == pid && time_ns < list->items[count - 1].end;
    pthread_mutex_unlock(&spans->lock);
    return has;
}
