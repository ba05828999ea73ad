#include "sched/exec/pool.h"

#include "sched/memory.h"

#include <stdalign.h>

/* A block of class c holds 2^c bytes. Pages that are never touched cost nothing. */
enum { SMALLEST_CLASS = 9, CLASSES = 48, MOST_IDLE_BYTES = 512 * MIB };

typedef struct block {
    struct block *next;
    int size_class;
    alignas(NBC_CACHE_LINE) char memory[];
} block;

static block *idle[CLASSES];
static size_t idle_bytes;

void *nbc_pool_take(size_t bytes)
{
    const int size_class =
        bytes <= 1U << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzll(bytes - 1);

    if (size_class >= CLASSES)
        return NULL;

    block *taken = idle[size_class];

    if (taken) {
        idle[size_class] = taken->next;
        idle_bytes -= (size_t)1 << size_class;
        return taken->memory;
    }
    taken = nbc_allocate("scratch", sizeof *taken + ((size_t)1 << size_class));
    if (!taken)
        return NULL;
    taken->size_class = size_class;
    return taken->memory;
}

void nbc_pool_give(void *memory)
{
    if (!memory)
        return;

    block *given = NBC_OWNER(memory, block, memory);
    const size_t bytes = (size_t)1 << given->size_class;

    if (idle_bytes + bytes > MOST_IDLE_BYTES) {
        nbc_deallocate(given);
        return;
    }
    given->next = idle[given->size_class];
    idle[given->size_class] = given;
    idle_bytes += bytes;
}

void nbc_pool_drain(void)
{
    for (int size_class = 0; size_class < CLASSES; size_class++)
        while (idle[size_class]) {
            block *first = idle[size_class];

            idle[size_class] = first->next;
            nbc_deallocate(first);
        }
    idle_bytes = 0;
}
