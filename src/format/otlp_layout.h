// Version 1.10 renumbered the fields of Sample, and no request tells its version.
#pragma once

#include "format/otlp_dictionary.h"

/** Whether a request's samples are those of 1.8 and 1.9. What is malformed counts for neither. */
bool otlp_has_old_samples(struct reader request, const struct otlp_dictionary *dictionary);
