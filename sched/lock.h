/* The engine lock. It guards all shared state, and is let go around copies, kernels, user ops and
 * callbacks. Below MPI_THREAD_MULTIPLE it costs one branch. */
#ifndef NBC_SCHED_LOCK_H
#define NBC_SCHED_LOCK_H

#include "sched/base.h"

#include <pthread.h>

extern bool nbc_threaded; /* set before the lock is first taken */
extern pthread_mutex_t nbc_mutex;

static inline void nbc_lock(void)
{
    if (nbc_threaded)
        pthread_mutex_lock(&nbc_mutex);
}

static inline void nbc_unlock(void)
{
    if (nbc_threaded)
        pthread_mutex_unlock(&nbc_mutex);
}

#endif
