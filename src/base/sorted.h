// The binary search that tables of addresses share.
#pragma once

#include "base/macros.h"

/** In a VEC sorted by its items' `start`, returns how many start at or before an address. */
#define count_starting_by(vec, address)                                                            \
    ({                                                                                             \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (vec)->len; low_ < high_;) {                                           \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            if ((vec)->items[middle_].start <= (address))                                          \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })
