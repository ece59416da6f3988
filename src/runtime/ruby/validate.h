// Finds the VM and the table of ids in a process, which a stripped file does not tell, and checks
// the layout against them. See struct language.
#pragma once

#include "runtime/language.h"

void ruby_make_plan(struct runtime *runtime);
enum fitness ruby_validate(struct runtime *runtime);
