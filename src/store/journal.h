// Makes groups of batches durable: first their segment, then the catalog's rows for it.
//
// Segments are numbered without gaps, and none is begun until the fate of the one before is known.
// So a crash or a failure can leave only one file that the catalog lacks, and it is the next. In a
// cluster a request may take effect long after it has failed, so there no number is used twice.
//
// Threads: one at a time.
#pragma once

#include "store/batch.h"
#include "store/blob/blob.h"

struct journal {
    struct catalog *catalog;
    struct blobs *blobs;
    int64_t retention_ms;
    uint64_t next_segment; // 0 until journal_recover() has succeeded, and again after a failure
};

/** Finds out how the last write ended, and removes what it left. journal_write() calls it too. */
struct pyro_error *journal_recover(struct journal *journal);

/** Stores all the batches as one segment, or none of them. Retries are only tallied. */
struct pyro_error *journal_write(struct journal *journal, const struct batch_queue *batches,
                                 int64_t now_ms);
