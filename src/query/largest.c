#include "query/largest.h"

bool largest_offer(struct largest *largest, int64_t number)
{
    size_t at = largest->heap.len, len = at;
    if (len < largest->count && !vec_push(&largest->heap, number))
        return false;
    int64_t *heap = largest->heap.items;
    if (len < largest->count) {
        for (; at && heap[(at - 1) / 2] > number; at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
    } else if (number > heap[0]) {
        at = 0;
        for (size_t child = 1; child < len; at = child, child = 2 * at + 1) {
            child += child + 1 < len && heap[child + 1] < heap[child];
            if (heap[child] >= number)
                break;
            heap[at] = heap[child];
        }
    } else {
        return true;
    }
    heap[at] = number;
    return true;
}
