/* Finds receives whose only use is one reduce in the next round. A transport that holds the
 * incoming bytes anyway may do that reduce as they arrive, and never store them. */
#pragma once

#include "sched/sched.h"

/* Sets `fused` on both steps of every such pair. */
void nbc_sched_fuse(nbc_sched *sched);
