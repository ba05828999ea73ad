/* The executor. A run is a schedule bound to buffers, an op and a route, with a cursor.
 *
 * A run that has local work, or MPI requests to test, stands in the ready queue. One that waits
 * only for shared memory costs nothing until a message wakes it. A thread owns a run from taking
 * it off the queue, so it can let go of the engine lock, which all these calls need, while it
 * copies or reduces. After a fault a run goes on to its end, so that its peers can finish. In the
 * place of its data it sends alarms, which fail them too. */
#ifndef NBC_SCHED_RUN_H
#define NBC_SCHED_RUN_H

#include "sched/data/reduce.h"
#include "sched/exec/channel.h"
#include "sched/sched.h"

typedef struct nbc_run nbc_run;

typedef struct {
    nbc_run *run;
    const nbc_step *step;
    bool open, shared;
    union {
        nbc_message message;
        struct {
            nbc_mpi_message mpi;
            char *staging; /* the packed form of data that has a layout */
            char signal;   /* room for an alarm */
        };
    };
} nbc_transfer;

struct nbc_run {
    /* The caller's, which must last as long as the run. */
    const nbc_sched *sched;
    nbc_slot *slots;             /* the run binds slot NBC_SCRATCH itself */
    const nbc_reducer *reducers; /* at least one; only the first is ever fused */
    int64_t workspace_bytes;     /* the most that any of them needs */
    bool plain;                  /* no slot has a layout */
    const nbc_route *route;
    int tag;
    bool unobserved; /* it is no operation's own, so neither observer nor counters see it */
    void (*finished)(nbc_run *run);

    /* The first fault, where it happened, and the length of a truncated message or MPI's code. */
    nbc_fault fault;
    const nbc_step *faulty;
    int64_t detail;
    const nbc_step *retried; /* the last transfer since then that could not be issued */
    bool out_of_step; /* one never was, so a later run could meet its partner; the caller clears it
                       */

    /* The executor's. They start out zero, and a run that ends leaves its counts at zero. */
    nbc_run *prev, *next;
    bool asleep;
    nbc_kernel *fold; /* set if fusable receives from shared memory are reduced as they arrive */
    const nbc_step *step, *end;
    int64_t step_done;       /* bytes of the local work that the cursor stands in */
    nbc_transfer *transfers; /* of this round; then come the scratch and the workspace */
    int issued, tested, open_mpi, open_shared;
    /* Enough for a small run, which then needs nothing from the pool. */
    union {
        alignas(NBC_CACHE_LINE) char bytes[KIB];
        nbc_transfer transfers[1];
    } own;
};

/* Of all runs that have finished; and the messages that went through shared memory. */
extern nbc_traffic nbc_total_traffic;
extern uint64_t nbc_shared_messages;

typedef enum { NBC_ROUND_BEGINS, NBC_TRANSFER_ISSUED, NBC_ROUND_ENDS } nbc_run_event;

/* If set, is told of every event. The cursor stands on the transfer that was issued. */
extern void (*nbc_run_observer)(const nbc_run *run, nbc_run_event event);

/* What the calling thread must leave to the program's own. A run then stops at such a step. */
typedef struct {
    bool mpi, user_ops;
    bool handles;         /* the program's, which it may be changing or freeing */
    bool user_op_was_due; /* is set when one stops a run */
} nbc_run_bans;

extern _Thread_local nbc_run_bans nbc_banned;

/* Only the first fault is kept. `step` may be NULL for a fault of memory or of MPI. */
NBC_COLD void nbc_run_fail(nbc_run *run, const nbc_step *step, nbc_fault fault, int64_t detail);

/* Takes the run's memory, so that starting it cannot fail. The end of the run gives it back. */
nbc_fault nbc_run_reserve(nbc_run *run);

/* Starts the run, and takes it as far as one slice of work goes. `finished` may be called here. */
void nbc_run_start(nbc_run *run);

/* Starts the run in the next pass. For use inside `finished`, where starting would recurse. */
void nbc_run_enqueue(nbc_run *run);

/* Gives every run a bounded turn. Returns whether anything moved. */
bool nbc_run_pass(void);

/* For a caller that has nothing else to do: waits a moment, if only a peer can give a run work. */
void nbc_run_linger(void);

/* In a simulation, passes test no request. This lets simulated time go by instead: until one of the
 * requests that runs wait for has ended, or without `block` for as long as one test takes. Returns
 * whether one ended. */
bool nbc_run_await(bool block);

/* Whether a transfer still waits for its peer. It may have ended without having been tested. */
bool nbc_transfer_is_pending(const nbc_transfer *transfer);

/* Changes whenever the run moves. */
uint64_t nbc_run_fingerprint(const nbc_run *run);

#endif
