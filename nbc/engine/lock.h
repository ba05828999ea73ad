/* The engine's lock, for engine.c and engine.h alone. It is a mutex if the program may call from
 * several threads. Otherwise it is a flag, which tells a callback of MPI's that it has interrupted
 * us, and which is set atomically only if the drop-in layer's thread may want it too. */
#pragma once

#include "sched/base.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

typedef enum { NBC_LOCK_FLAG, NBC_LOCK_SHARED_FLAG, NBC_LOCK_MUTEX } nbc_lock_kind;

typedef struct {
    nbc_lock_kind kind;
    atomic_bool flag;
    atomic_int waiting; /* for the flag */
    pthread_mutex_t mutex;
} nbc_lock;

static inline void nbc_lock_take(nbc_lock *lock)
{
    if (lock->kind == NBC_LOCK_FLAG) {
        atomic_store_explicit(&lock->flag, true, memory_order_relaxed);
    } else if (lock->kind == NBC_LOCK_MUTEX) {
        pthread_mutex_lock(&lock->mutex);
    } else if (atomic_exchange_explicit(&lock->flag, true, memory_order_acquire)) {
        /* The holder does a slice of work at most, and may share our core. */
        for (lock->waiting++; atomic_exchange(&lock->flag, true);)
            sched_yield();
        lock->waiting--;
    }
}

static inline void nbc_lock_drop(nbc_lock *lock)
{
    if (lock->kind == NBC_LOCK_MUTEX)
        pthread_mutex_unlock(&lock->mutex);
    else /* pairs with the exchanges above and below */
        atomic_store_explicit(&lock->flag, false, memory_order_release);
}

static inline bool nbc_lock_try(nbc_lock *lock)
{
    return lock->kind == NBC_LOCK_MUTEX ? pthread_mutex_trylock(&lock->mutex) == 0
                                        : !lock->waiting && !atomic_exchange(&lock->flag, true);
}
