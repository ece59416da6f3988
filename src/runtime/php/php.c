#include "runtime/language.h"

const struct language php_language = {.name = "PHP"};
