/* Memory that comes back to be used again, so that a warm call allocates nothing.
 * Blocks are aligned to a cache line. The engine lock guards the pool. */
#ifndef NBC_SCHED_POOL_H
#define NBC_SCHED_POOL_H

#include "sched/base.h"

/* NULL if memory is short. */
NBC_OUTLINED void *nbc_pool_take(size_t bytes);

/* Accepts NULL. */
NBC_OUTLINED void nbc_pool_give(void *memory);

/* Frees the blocks that are not in use. */
void nbc_pool_drain(void);

#endif
