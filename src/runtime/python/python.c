#include "runtime/language.h"

const struct language python_language = {.name = "Python"};
