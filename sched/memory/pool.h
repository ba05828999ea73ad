/* Memory that comes back to be used again, so that a warm call allocates nothing. Blocks are
 * aligned to a cache line. */
#pragma once

#include "sched/memory/allocator.h"

enum { NBC_POOL_CLASSES = 48 };

/* Starts out all zero. */
typedef struct {
    nbc_allocator allocator;
    struct nbc_pool_block *idle[NBC_POOL_CLASSES];
    size_t idle_bytes;
} nbc_pool;

/* NULL if memory is short. */
NBC_OUTLINED void *nbc_pool_take(nbc_pool *pool, size_t bytes);

/* Accepts NULL. */
NBC_OUTLINED void nbc_pool_give(nbc_pool *pool, void *memory);

/* Frees the blocks that are not in use. */
void nbc_pool_drain(nbc_pool *pool);
