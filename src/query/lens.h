// Applies a query's lens and call site to the stacks of one bundle. ui/src/model/reshape.ts does
// the same for a file that the page holds.
#pragma once

#include "query/query.h"
#include "store/call_table.h"

struct pyro_error *lens_check(const struct lens *lens);

/** Whether it needs the files of frames, and so a dictionary. */
static inline bool lens_renames(const struct lens *lens)
{
    return lens->hide || lens->grouping || lens->lines_of;
}

static inline bool lens_moves_calls(const struct lens *lens)
{
    return lens->grouping || lens->focus || lens->collapses_recursion;
}

static inline bool lens_is_clear(const struct lens *lens)
{
    return !lens_renames(lens) && !lens_moves_calls(lens);
}

/** Returns what a frame is called. One of which nothing more is known keeps its name. */
const char *frame_group(const struct frame *frame, const char *module,
                        enum frame_grouping grouping);

/** Fills a zeroed table with the stacks that have a sum, named as the lens has them. */
struct pyro_error *lens_name_calls(const struct lens *lens, const struct dictionary *dictionary,
                                   const int64_t *sums, struct call_table *out);

/** Fills a zeroed table, which points into `from`. Zeroes the sums of stacks out of focus. */
struct pyro_error *lens_move_calls(const struct lens *lens, const struct call_table *from,
                                   int64_t *sums, struct call_table *out);

/** Zeroes the sums of the stacks that the filter's call site does not allow. */
struct pyro_error *keep_call_site(const struct sample_filter *filter,
                                  const struct call_table *calls, int64_t *sums);

/** Fills a zeroed table. */
struct pyro_error *intern_all(struct intern *table, struct string_list strings);
