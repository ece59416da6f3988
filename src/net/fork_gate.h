// Keeps fork() from copying a held lock of libcurl's or OpenSSL's into a child.
#pragma once

#include "base/macros.h"

/**
 * Makes fork() wait until the scope ends. It goes around every call into those libraries that does
 * not wait for the network, and does not nest.
 */
#define INSIDE_FORK_GATE AUTO(fork_gate_leave) __attribute__((unused)) int gate_ = fork_gate_enter()
int fork_gate_enter(void);
void fork_gate_leave(const int *unused);

/** Whether this process comes of a fork that gave up waiting, so that neither library is usable. */
bool fork_gate_was_broken(void);
