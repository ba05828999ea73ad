#include "nbc/drive/progress.h"

#include "nbc/core/engine.h"
#include "nbc/core/setup.h"
#include "nbc/watch/stall.h"

#include <sched.h>
#include <utlist.h>

enum {
    SPINS = 64,                     /* a few microseconds: more than a peer's usual reply takes */
    YIELDING = 2 * NBC_MILLISECOND, /* outlasts MPI's long copies, in which we see nothing move */
    LONGEST_NAP = NBC_MILLISECOND,
    NAP_SHARE = 16, /* a nap adds at most this fraction to the wait so far */
    SPINS_PER_MPI_TURN = 4,
    DRAIN_SECONDS = 5,
};

atomic_int nbc_in_flight;
int nbc_waiters;
uint64_t nbc_passes;
_Thread_local bool nbc_advancing_mpi;
nbc_driver nbc_thread_driver, nbc_loop_driver;

static nbc_op *first_due, *last_due;
static int ndue;
static nbc_poller *pollers;

void nbc_poller_add(nbc_poller *poller)
{
    DL_APPEND(pollers, poller);
}

void nbc_poller_remove(nbc_poller *poller)
{
    if (poller->prev)
        DL_DELETE(pollers, poller);
    poller->prev = NULL;
}

NBC_OUTLINED static bool advance_pollers(void)
{
    nbc_poller *poller, *next;
    bool moved = false;

    DL_FOREACH_SAFE (pollers, poller, next)
        moved |= poller->advance(poller);
    return moved;
}

void nbc_callback_due(nbc_op *op)
{
    op->next_in_line = NULL;
    *(ndue++ ? &last_due->next_in_line : &first_due) = op;
    last_due = op;
    nbc_rouse(nbc_loop_driver.wake ? &nbc_loop_driver : &nbc_thread_driver);
}

static bool may_call_back(nbc_pass_kind kind)
{
    return ndue > 0 && kind == (nbc_loop_driver.wake ? NBC_FROM_LOOP : NBC_FROM_CALLER);
}

/* Runs only those that were due at the outset, and never one inside another, so that callbacks
 * which start and test operations can neither starve the caller nor deepen the stack. */
NBC_OUTLINED static bool call_back(nbc_pass_kind kind)
{
    static _Thread_local bool calling;

    if (calling)
        return false;
    calling = true;
    for (int turns = ndue; turns > 0 && may_call_back(kind); turns--) {
        nbc_op *op = first_due;
        void (*done)(int, void *) = op->done;
        void *arg = op->done_arg;

        first_due = op->next_in_line;
        ndue--;

        const int result = nbc_op_collect(op);

        nbc_waiters--; /* the callback may block, and then this caller advances nothing */
        nbc_leave();
        if (done)
            done(result, arg);
        nbc_enter();
        nbc_waiters++;
    }
    calling = false;
    return true;
}

bool nbc_has_work(nbc_pass_kind kind)
{
    return nbc_busy() || may_call_back(kind);
}

bool nbc_pass(nbc_pass_kind kind)
{
    bool moved = nbc_setups && nbc_setups_advance();

    nbc_passes++;
    moved |= pollers && advance_pollers();
    moved |= nbc_run_pass();
    return (may_call_back(kind) && call_back(kind)) || moved;
}

bool nbc_background_pass(void)
{
    bool moved = pollers && advance_pollers();

    moved |= nbc_run_pass();
    if (!moved)
        nbc_stall_watch();
    return moved;
}

void nbc_advance_mpi(void)
{
    int flag;

    nbc_advancing_mpi = true;
    if (NBC_SIMULATED) /* where this lets time go by */
        PMPI_Iprobe(nbc_engine.world_rank, INT16_MAX, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    else
        PMPI_Request_get_status(nbc_engine.never, &flag, MPI_STATUS_IGNORE);
    nbc_advancing_mpi = false;
}

/* A peer may be held up by the program's own messages, which only MPI calls advance. */
void nbc_give_mpi_a_turn(void)
{
    if (!nbc_engine.running || (nbc_engine.never == MPI_REQUEST_NULL && !NBC_SIMULATED))
        return;
    if (nbc_engine
            .sessions) { /* another thread could free the request with the last communicator */
        nbc_advance_mpi();
        return;
    }
    nbc_leave();
    nbc_advance_mpi();
    nbc_enter();
}

bool nbc_poll(nbc_pass_kind kind)
{
    const bool moved = nbc_pass(kind);

    if (!moved && NBC_SIMULATED && nbc_run_await(false))
        return nbc_pass(kind);
    if (!moved)
        nbc_give_mpi_a_turn();
    if (ndue > 0 && kind == NBC_FROM_CALLER && nbc_loop_driver.wake)
        nbc_loop_driver.wake(nbc_loop_driver.arg); /* so that one that was closed can say so */
    nbc_stall_watch();
    return moved;
}

int64_t nbc_paced_pass(nbc_backoff *backoff, nbc_pass_kind kind)
{
    if (backoff->idle_passes < SPINS ? nbc_pass(kind) : nbc_poll(kind)) {
        backoff->idle_passes = 0;
        backoff->idle_since = 0;
        return 0;
    }
    if (backoff->idle_passes < SPINS) {
        if (++backoff->idle_passes == SPINS)
            backoff->idle_since = nbc_now();
        return 0;
    }
    if (nbc_settings[NBC_SET_WAIT] == NBC_WAIT_SPIN)
        return 0;

    const int64_t idle = nbc_now() - backoff->idle_since;

    if (idle >= YIELDING && !backoff->for_mpi)
        return nbc_min(LONGEST_NAP, idle / NAP_SHARE);
    nbc_unlock();
    sched_yield();
    nbc_lock();
    return 0;
}

void nbc_wait_step(nbc_backoff *backoff, nbc_pass_kind kind)
{
    if (NBC_SIMULATED && (nbc_pass(kind) || nbc_run_await(!pollers && !nbc_setups)))
        return;
    nbc_waiters++;
    if (backoff->for_mpi && backoff->idle_passes < SPINS &&
        backoff->idle_passes % SPINS_PER_MPI_TURN == 0)
        nbc_give_mpi_a_turn();
    else if (backoff->idle_passes > 0)
        nbc_run_linger();

    const int64_t nap = nbc_paced_pass(backoff, kind);

    if (nap > 0 || (nbc_threaded && backoff->idle_passes > 0)) {
        nbc_unlock();
        if (nap > 0)
            nbc_sleep(nap);
        nbc_lock();
    }
    nbc_waiters--;
}

/* Whether one is in flight that the program has rightly stopped waiting for. */
static bool any_handed_over(void)
{
    for (uint32_t i = 0; i < nbc_op_count; i++)
        if (nbc_op_table[i]->taken_over && nbc_op_table[i]->state != NBC_OP_DONE)
            return true;
    return false;
}

/* It stands in for an attached loop, which could call back only when MPI is gone. */
void nbc_drain(void)
{
    const nbc_pass_kind kind = nbc_loop_driver.wake ? NBC_FROM_LOOP : NBC_FROM_CALLER;
    nbc_backoff backoff = {0};

    while (nbc_has_work(kind)) {
        nbc_wait_step(&backoff, kind);
        if (backoff.idle_passes == SPINS &&
            nbc_now() - backoff.idle_since > (int64_t)DRAIN_SECONDS * NBC_SECOND &&
            !any_handed_over()) {
            nbc_warn("rank %d: MPI_Finalize abandons operations that were never waited for",
                     nbc_engine.world_rank);
            return;
        }
    }
}
