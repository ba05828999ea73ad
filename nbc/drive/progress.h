/* Progress: the pass that every driver makes, callbacks, and how to wait. It needs the engine lock.
 */
#ifndef NBC_NBC_PROGRESS_H
#define NBC_NBC_PROGRESS_H

#include "nbc/core/op.h"
#include "sched/clock.h"

/* Operations and set-ups that have begun and not ended. */
extern int nbc_in_flight;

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

static inline void nbc_work_began(void)
{
    nbc_in_flight++;
    nbc_rouse(&nbc_thread_driver);
    nbc_rouse(&nbc_loop_driver);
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

/* A pass for a caller that will not be back at once: if nothing moves, MPI gets a turn too. */
NBC_OUTLINED bool nbc_poll(nbc_pass_kind kind);

/* How long a driver has found nothing to do. Starts out all zero. */
typedef struct {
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
