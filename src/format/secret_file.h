// A file that holds one token or password.
#pragma once

#include "base/buf.h"

/** Appends the file's one line, without the white space around it. No error shows the content. */
struct pyro_error *secret_file_read(const char *path, struct buf *out);
