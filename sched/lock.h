/* The engine lock. It guards all shared state, and is let go around copies, kernels, user ops and
 * callbacks. Under MPI_THREAD_MULTIPLE it is a mutex. Otherwise it is a flag, which tells a
 * callback of MPI's that it has interrupted us, and which is set atomically only if the drop-in
 * layer's thread may want it too. */
#ifndef NBC_SCHED_LOCK_H
#define NBC_SCHED_LOCK_H

#include "sched/base.h"

#include <pthread.h>
#include <stdatomic.h>

/* Both change only while no second thread can hold the lock. */
extern bool nbc_threaded, nbc_flag_is_shared;

extern pthread_mutex_t nbc_mutex;
extern atomic_bool nbc_flag;

NBC_COLD void nbc_wait_for_flag(void);

static inline void nbc_lock(void)
{
    if (nbc_threaded)
        pthread_mutex_lock(&nbc_mutex);
    else if (!nbc_flag_is_shared)
        atomic_store_explicit(&nbc_flag, true, memory_order_relaxed);
    else if (atomic_exchange_explicit(&nbc_flag, true, memory_order_acquire)) /* see nbc_unlock */
        nbc_wait_for_flag();
}

static inline void nbc_unlock(void)
{
    if (nbc_threaded)
        pthread_mutex_unlock(&nbc_mutex);
    else
        atomic_store_explicit(&nbc_flag, false, memory_order_release);
}

/* It fails if any thread, this one included, holds the lock or waits for the flag. */
bool nbc_try_lock(void);

#endif
