// libpq, loaded when it is first needed: only a cluster's nodes use it and its twenty libraries.
#pragma once

#include <libpq-fe.h>

#include "base/error.h"

// clang-format off
#define PQ_FUNCTIONS(X)                                                                            \
    X(conninfoParse) X(conninfoFree) X(freemem) X(connectdbParams) X(finish) X(status)             \
    X(errorMessage) X(serverVersion) X(setNoticeProcessor) X(setnonblocking) X(socket)             \
    X(sendQuery) X(sendQueryParams) X(flush) X(consumeInput) X(isBusy) X(getResult)                \
    X(resultStatus) X(resultErrorField) X(ntuples) X(getvalue) X(getlength) X(clear)
// clang-format on

#define PQ_MEMBER(name) __typeof__(PQ##name) *name; // NOLINT(bugprone-macro-parentheses)
struct pq_functions {
    PQ_FUNCTIONS(PQ_MEMBER)
};

/** Usable once pq_library_load() has succeeded. */
extern struct pq_functions pq;

/** Threads: any. */
struct pyro_error *pq_library_load(void);
