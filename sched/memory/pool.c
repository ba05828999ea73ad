#include "sched/memory/pool.h"

#include <stdalign.h>

/* A block of class c holds 2^c bytes. Pages that are never touched cost nothing. */
enum { SMALLEST_CLASS = 9, MOST_IDLE_BYTES = 512 * MIB };

typedef struct nbc_pool_block {
    struct nbc_pool_block *next;
    int size_class;
    alignas(NBC_CACHE_LINE) char memory[];
} block;

void *nbc_pool_take(nbc_pool *pool, size_t bytes)
{
    const int size_class =
        bytes <= 1U << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzll(bytes - 1);

    if (size_class >= NBC_POOL_CLASSES)
        return NULL;

    block *taken = pool->idle[size_class];

    if (taken) {
        pool->idle[size_class] = taken->next;
        pool->idle_bytes -= (size_t)1 << size_class;
        return taken->memory;
    }
    taken = nbc_allocate(&pool->allocator, "scratch", sizeof *taken + ((size_t)1 << size_class));
    if (!taken)
        return NULL;
    taken->size_class = size_class;
    return taken->memory;
}

void nbc_pool_give(nbc_pool *pool, void *memory)
{
    if (!memory)
        return;

    block *given = NBC_OWNER(memory, block, memory);
    const size_t bytes = (size_t)1 << given->size_class;

    if (pool->idle_bytes + bytes > MOST_IDLE_BYTES) {
        nbc_deallocate(given);
        return;
    }
    given->next = pool->idle[given->size_class];
    pool->idle[given->size_class] = given;
    pool->idle_bytes += bytes;
}

void nbc_pool_drain(nbc_pool *pool)
{
    for (int size_class = 0; size_class < NBC_POOL_CLASSES; size_class++)
        while (pool->idle[size_class]) {
            block *first = pool->idle[size_class];

            pool->idle[size_class] = first->next;
            nbc_deallocate(first);
        }
    pool->idle_bytes = 0;
}
