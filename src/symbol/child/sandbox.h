// Confines the child before it reads anyone's file.
#pragma once

#include "base/error.h"

/**
 * Closes every descriptor but `socket`, which must be 0, and gives up identity, capabilities,
 * priority and most system calls. From then on the process ends when the socket's other end closes.
 */
struct pyro_error *sandbox_enter(int socket, size_t memory_bytes);
