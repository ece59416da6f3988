// What the library must know of the program around it, found out without taking any of its locks.
#pragma once

#include "base/macros.h"

/** Whether every thread of the program's has ended, so that only ours keep the process alive. */
bool host_has_ended(void);

/** Returns a number that changes when the loader adds or removes a module; 0 if it cannot tell. */
uint64_t host_modules_digest(void);
