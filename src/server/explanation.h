// What changed, as the message that the server gives and that `pyrometer diff` prints.
#pragma once

#include "pyrometer/v1/change_service.pb-c.h"
#include "query/change/change.h"

/** The message points into `change`. */
struct pyro_error *explanation_of(const struct change *change, struct arena *arena,
                                  Pyrometer__V1__Explanation *out);

/** Reads "BEFORE,AFTER". NULL gives zeros. */
struct pyro_error *requests_parse(const char *text, double out[SIDES]);
