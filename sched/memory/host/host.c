#include "sched/memory/kind.h"

enum { BEYOND_CACHES = 4 * MIB };

static void copy(void *task)
{
    const nbc_local_task *t = task;

    if (t->whole_bytes >= BEYOND_CACHES && !t->out.slot.layout && !t->a.slot.layout)
        nbc_copy_past_caches(nbc_address(t->out), nbc_address(t->a), (size_t)t->bytes);
    else
        nbc_copy(t->out, t->a, t->bytes);
}

static void reduce(void *task)
{
    nbc_local_task *t = task;

    t->fault = nbc_reduce(t->reducer, t->out, t->a, t->b, t->bytes, t->workspace);
}

const nbc_memory_kind nbc_host_memory = {.copy = copy, .reduce = reduce};
