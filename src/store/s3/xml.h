// The little that S3's and STS's replies need: the texts of the elements of one name.
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

typedef VEC(const char *) text_list;

/** Appends them in their order, from any depth. They point into `arena`. */
struct pyro_error *xml_texts(const struct buf *xml, const char *name, struct arena *arena,
                             text_list *out);

/** Returns the first, or "" if there is none or the document is no XML. */
const char *xml_text(const struct buf *xml, const char *name, struct arena *arena);
