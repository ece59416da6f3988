// libcurl, loaded when it is first needed: with its thirty libraries it takes 8 MB of memory.
#pragma once

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "base/error.h"

// clang-format off
#define CURL_FUNCTIONS(X)                                                                          \
    X(global_init) X(slist_append) X(slist_free_all)                                               \
    X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_strerror) X(easy_cleanup)                   \
    X(multi_init) X(multi_add_handle) X(multi_perform) X(multi_poll) X(multi_info_read)            \
    X(multi_setopt) X(multi_assign) X(multi_socket_action) X(multi_remove_handle) X(multi_cleanup)
// clang-format on

#define CURL_MEMBER(name) __typeof__(curl_##name) *name; // NOLINT(bugprone-macro-parentheses)
struct curl_functions {
    CURL_FUNCTIONS(CURL_MEMBER)
};

/** Usable once curl_library_load() has succeeded. */
extern struct curl_functions curl;

/** Loads and initialises libcurl, unless that is done. Threads: any. */
struct pyro_error *curl_library_load(void);

/** Makes a transfer trust the certificates in `ca_file` alone, or with NULL the system's. */
void curl_trust(CURL *easy, const char *ca_file);
