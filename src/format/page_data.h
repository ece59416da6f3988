// One column of a profile as the JSON that the page reads, from an HTML file or from the server.
// ui/src/api/document.ts is its reader. The two are of one build, so it is no stored format.
#pragma once

#include "base/buf.h"
#include "profile/profile.h"

struct pyro_error *page_data_write(const struct pyro_profile *profile, size_t column,
                                   const char *title, struct buf *out);

/** Appends a page that holds that and the viewer, and fetches nothing. */
struct pyro_error *html_write(const struct pyro_profile *profile, size_t column, const char *title,
                              struct buf *out);
