// Sampling of allocations, and the set of sampled blocks that are live.
#pragma once

/** Forgets every live block. Call it while PYRO_HEAP is off, before turning it on. */
void heap_reset(void);
