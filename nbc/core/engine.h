/* The way into the library, and its life: state is made on first use and goes at MPI_Finalize. */
#ifndef NBC_NBC_ENGINE_H
#define NBC_NBC_ENGINE_H

#include "cache/cache.h"
#include "nbc/core/error.h"
#include "sched/lock.h"
#include "sched/pmpi.h"

#include <stdatomic.h>

typedef struct {
    atomic_bool calm;  /* running, with no chore due: the one thing that a warm call checks */
    bool running;      /* MPI is usable */
    bool sessions;     /* the program had not called MPI_Init, so there may be no MPI_COMM_WORLD */
    bool level_raised; /* MPI_THREAD_MULTIPLE is the drop-in layer's wish, and not the program's */
    int world_rank;
    uint64_t identity; /* random, and different in every process */
    uint64_t operations;
    uint64_t served, handed_back; /* by the drop-in layer */
    nbc_cache cache;
    MPI_Status empty_status;
    MPI_Request never;        /* never completes, so asking after it makes MPI advance everything */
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
}

static inline void nbc_leave(void)
{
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

/* Frees what the engine holds of MPI's apart from communicators. It is made again on demand. */
void nbc_release_mpi_objects(void);

/* nbc_require_mpi, for a call on a communicator. One that exists before MPI_Init is taken to come
 * from a session. It may let go of the lock. */
int nbc_require_mpi_for(MPI_Comm user);

/* For entry points that cannot work without MPI. */
static inline int nbc_require_mpi(void)
{
    return nbc_engine.running
               ? NBC_OK
               : nbc_error(NBC_MPI_ERROR,
                           "called before MPI_Init or after MPI_Finalize, or MPI has failed");
}

#endif
