/* Progress: the pass that every driver makes, callbacks, and how to wait. It needs the engine lock.
 */
#ifndef NBC_NBC_PROGRESS_H
#define NBC_NBC_PROGRESS_H

#include "nbc/core/op.h"
#include "sched/clock.h"

/* Operations and set-ups that have begun and not ended. It may be read without the lock. */
extern atomic_int nbc_in_flight;

/* Those that the program's own threads have made. */
extern uint64_t nbc_passes;

/* Threads inside a wait. The progress thread leaves the work to them. */
extern int nbc_waiters;

/* A driver that rests when there is nothing to do, and how to rouse it. */
typedef struct {
    void (*wake)(void *arg);
    void *arg;
    bool resting;
} nbc_driver;

extern nbc_driver nbc_thread_driver, nbc_loop_driver;

static inline void nbc_rouse(nbc_driver *driver)
{
    if (driver->resting) {
        driver->resting = false;
        driver->wake(driver->arg);
    }
}

static inline bool nbc_busy(void)
{
    return atomic_load_explicit(&nbc_in_flight, memory_order_relaxed) > 0;
}

/* Writers hold the lock, so the count need not change atomically. */
static inline void nbc_count_in_flight(int change)
{
    atomic_store_explicit(&nbc_in_flight,
                          atomic_load_explicit(&nbc_in_flight, memory_order_relaxed) + change,
                          memory_order_relaxed);
}

/* Work that its caller waits for at once needs no driver. */
static inline void nbc_work_began(bool needs_driver)
{
    nbc_count_in_flight(1);
    if (needs_driver) {
        nbc_rouse(&nbc_thread_driver);
        nbc_rouse(&nbc_loop_driver);
    }
}

static inline void nbc_work_ended(void)
{
    nbc_count_in_flight(-1);
}

/* Work that no schedule describes, and that every pass therefore asks after. `advance` keeps the
 * lock, may remove its own poller, and returns whether it moved. */
typedef struct nbc_poller {
    bool (*advance)(struct nbc_poller *poller);
    struct nbc_poller *prev, *next;
} nbc_poller;

void nbc_poller_add(nbc_poller *poller);

/* Accepts one that is zero, or was removed before. */
void nbc_poller_remove(nbc_poller *poller);

/* Queues a finished operation that was taken over. */
void nbc_callback_due(nbc_op *op);

/* While a loop is attached, only a pass that is NBC_FROM_LOOP runs callbacks. */
typedef enum { NBC_NO_CALLBACKS, NBC_FROM_CALLER, NBC_FROM_LOOP } nbc_pass_kind;

/* Whether a pass of this kind could do anything. */
bool nbc_has_work(nbc_pass_kind kind);

/* One pass over everything. Returns whether anything moved. */
bool nbc_pass(nbc_pass_kind kind);

/* A pass from inside MPI or from the drop-in layer's thread. It never leaves the engine. */
bool nbc_background_pass(void);

/* Has MPI advance the program's own messages and others' one-sided calls. It may run the program's
 * callbacks, so the lock must not be held. */
void nbc_advance_mpi(void);

/* The same for a caller that holds the lock, which is let go meanwhile. */
NBC_OUTLINED void nbc_give_mpi_a_turn(void);

/* Whether this thread is inside either. */
extern _Thread_local bool nbc_advancing_mpi;

/* A pass for a caller that will not be back at once: if nothing moves, MPI gets a turn too. */
NBC_OUTLINED bool nbc_poll(nbc_pass_kind kind);

/* How long a driver has found nothing to do. Starts out all zero, but for the first field. */
typedef struct {
    bool for_mpi; /* it stands in for a wait of MPI's, so it keeps MPI going and never sleeps */
    int idle_passes;
    int64_t idle_since;
} nbc_backoff;

/* Makes a pass, and returns the nanoseconds to sleep before the next: at first none, but once
 * nothing has moved for a while it yields the core, and later it asks for growing naps. */
int64_t nbc_paced_pass(nbc_backoff *backoff, nbc_pass_kind kind);

/* One round of a wait: a paced pass, and its nap. */
void nbc_wait_step(nbc_backoff *backoff, nbc_pass_kind kind);

/* At MPI_Finalize: finishes what is in flight, and runs its callbacks. */
void nbc_drain(void);

#endif
