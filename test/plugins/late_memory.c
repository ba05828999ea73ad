/* Memory like a device's. Its addresses are the host's with DEVICE_BIT set, so whoever else touches
 * one crashes, and its work is done only after a few tests. */
#include "test/plugins/plugins.h"
#include "test/ranks/exercise.h"

#define DEVICE_BIT ((uintptr_t)1 << 55)

enum { MOST_TESTS = 4 };

long late_tasks;

static bool is_present(void)
{
    return is_plugged_in("memory");
}

__attribute__((constructor)) static void give_to_exercises(void)
{
    exercise_address_bit = is_present() ? DEVICE_BIT : 0;
}

static bool owns(uintptr_t address)
{
    return address / DEVICE_BIT == 1;
}

static void begin(void *task)
{
    nbc_local_task *t = task;

    t->state =
        model_hash((uint64_t)t->bytes, (uint64_t)t->a.offset + t->out.slot.base) % MOST_TESTS;
}

static bool test(nbc_local_task *task)
{
    nbc_local_task on_host = *task;

    if (task->state-- > 0) {
        late_tasks += task->state == 0;
        return false;
    }
    on_host.out.slot.base &= ~DEVICE_BIT;
    on_host.a.slot.base &= ~DEVICE_BIT;
    on_host.b.slot.base &= ~DEVICE_BIT;
    (task->reducer ? nbc_host_memory.reduce : nbc_host_memory.copy)(&on_host);
    task->fault = on_host.fault;
    return true;
}

const nbc_memory_kind late_memory = {is_present, owns, begin, begin, test};
