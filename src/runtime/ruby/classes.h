// The names of Ruby's classes and modules.
#pragma once

#include "runtime/ruby/objects.h"

/**
 * Writes what stands before the names of a class's methods: "Shop::Cart#", or "Cart." for a
 * singleton class. It is "" if the class has no name, as in Ruby's backtraces. False if `class` is
 * no class or module, or if it or its name has been freed or moved.
 */
bool ruby_method_prefix(struct runtime *runtime, uint64_t class, char out[RUBY_TEXT_SIZE]);
