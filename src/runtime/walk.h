// The walk over a thread's interpreter frames, for BPF and for outside it. Each language has:
//
//   seek   One step of the search for the running thread's object, which ends up in `thread`. It
//          tries the guess first. Only BPF needs it: outside, the language lists the threads.
//   begin  Finds the innermost frame of `thread`. It is called once.
//   step   Gives the next frame, from the leaf to the root, in a zeroed `frame`.
//
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "runtime/php/walk.h"
#include "runtime/python/walk.h"
#include "runtime/ruby/walk.h"

#define EACH_LANGUAGE(X) X(python, LANGUAGE_PYTHON) X(ruby, LANGUAGE_RUBY) X(php, LANGUAGE_PHP)

enum language_id {
    LANGUAGE_NONE,
    LANGUAGE_PYTHON,
    LANGUAGE_RUBY,
    LANGUAGE_PHP
};

/** All that a walk must know of a process: its addresses and its version's layout. */
struct walk_plan {
    __u64 language;
    union {
        struct python_plan python;
        struct ruby_plan ruby;
        struct php_plan php;
    };
};
