// Keeps the tracker within a memory plan, by forgetting what can be learnt again.
#pragma once

#include "observe/memory_plan.h"
#include "observe/tracker.h"

/** Set the first three fields of a zeroed one. */
struct relief {
    const struct memory_plan *plan;
    struct tracker *tracker;
    const struct log *log;

    uint32_t warned;   // a bit for each shortage
    bool has_unopened; // files that a process maps
};

enum shortage {
    SHORT_OF_HEAP,
    SHORT_OF_TABLES,
    SHORT_OF_FILES,
    SHORT_OF_TALLY,
};

/** Says what is lost for it, as a warning the first time. */
void relief_report(struct relief *relief, enum shortage shortage);

/** Frees the tables that are used least, if need be. No other thread may be using any module's. */
void relief_free_tables(struct relief *relief);

/** Forgets the processes that have been idle longest, if memory or descriptors are short. */
void relief_free_processes(struct relief *relief, int64_t now_ns);
