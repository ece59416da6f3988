#include "runtime/language.h"

const struct language ruby_language = {.name = "Ruby"};
