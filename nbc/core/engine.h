/* The way into the library, and its life: state is made on first use and goes at MPI_Finalize. */
#ifndef NBC_NBC_ENGINE_H
#define NBC_NBC_ENGINE_H

#include "cache/cache.h"
#include "nbc/core/error.h"
#include "sched/lock.h"
#include "sched/pmpi.h"

#include <stdatomic.h>

typedef struct {
    atomic_bool calm; /* running, with no chore due: the one thing that a warm call checks */
    bool inside;      /* without threads, stands in for holding the lock */
    bool running;     /* MPI is usable */
    int world_rank;
    uint64_t identity; /* random, and different in every process */
    uint64_t operations;
    uint64_t served, handed_back; /* by the drop-in layer */
    nbc_cache cache;
    MPI_Status empty_status;
    struct nbc_comm *retired; /* states whose MPI objects are freed once the lock is let go */
} nbc_engine_state;

extern nbc_engine_state nbc_engine;

NBC_COLD void nbc_enter_slowly(void);
NBC_COLD void nbc_leave_slowly(void);

/* Every entry point does its work between these two, which hold the engine lock. */
static inline void nbc_enter(void)
{
    /* Pairs with the store in nbc_enter_slowly, which publishes nbc_threaded and the settings. */
    if (!atomic_load_explicit(&nbc_engine.calm, memory_order_acquire)) {
        nbc_enter_slowly();
        return;
    }
    nbc_lock();
    nbc_engine.inside = true;
}

static inline void nbc_leave(void)
{
    nbc_engine.inside = false;
    if (nbc_engine.retired)
        nbc_leave_slowly();
    else
        nbc_unlock();
}

/* From a callback of MPI's, which may run inside one of our own MPI calls: has the chores done now
 * if nobody is inside, and otherwise by whoever enters next. */
void nbc_request_chores(void);

/* MPI_Finalize calls these two, in this order. */
MPI_Comm_delete_attr_function nbc_wind_down, nbc_shut_down;

/* For entry points that cannot work without MPI. */
static inline int nbc_require_mpi(void)
{
    return nbc_engine.running
               ? NBC_OK
               : nbc_error(NBC_MPI_ERROR,
                           "called before MPI_Init or after MPI_Finalize, or MPI has failed");
}

#endif
