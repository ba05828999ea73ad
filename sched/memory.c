#include "sched/memory.h"

#include <stdlib.h>

/* It stands just before the block. */
typedef struct {
    nbc_allocator maker;
    const char *label;
    void *whole;
    size_t size;
} receipt;

nbc_allocator nbc_hooks;

void *nbc_allocate(const char *label, size_t bytes)
{
    const size_t size = bytes + sizeof(receipt) + NBC_CACHE_LINE;
    char *whole = size < bytes         ? NULL
                  : nbc_hooks.allocate ? nbc_hooks.allocate(label, size, nbc_hooks.user)
                                       : malloc(size);

    if (!whole)
        return NULL;

    char *earliest = whole + sizeof(receipt);
    void *memory = earliest + -(uintptr_t)earliest % NBC_CACHE_LINE;

    ((receipt *)memory)[-1] = (receipt){nbc_hooks, label, whole, size};
    return memory;
}

void nbc_deallocate(void *memory)
{
    const receipt r = memory ? ((receipt *)memory)[-1] : (receipt){{0}};

    if (r.maker.release)
        r.maker.release(r.whole, r.label, r.size, r.maker.user);
    else
        free(r.whole);
}
