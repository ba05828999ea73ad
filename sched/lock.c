#include "sched/lock.h"

#include <sched.h>

bool nbc_threaded, nbc_flag_is_shared;
pthread_mutex_t nbc_mutex = PTHREAD_MUTEX_INITIALIZER;
atomic_bool nbc_flag;

static atomic_int waiting;

/* The holder does a slice of work at most, and may share our core. */
void nbc_wait_for_flag(void)
{
    waiting++;
    while (atomic_exchange(&nbc_flag, true))
        sched_yield();
    waiting--;
}

bool nbc_try_lock(void)
{
    return nbc_threaded ? pthread_mutex_trylock(&nbc_mutex) == 0
                        : !waiting && !atomic_exchange(&nbc_flag, true);
}
