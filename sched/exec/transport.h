/* What the executor and its two transports share. */
#ifndef NBC_SCHED_TRANSPORT_H
#define NBC_SCHED_TRANSPORT_H

#include "sched/exec/run.h"

/* The local work in one turn. It takes well under a millisecond. */
enum { NBC_SLICE_BYTES = 256 * KIB };

typedef enum {
    NBC_STEP_DONE,
    NBC_STEP_SLICED,  /* it has more local work, for another turn */
    NBC_STEP_PENDING, /* it waits for a peer */
    NBC_STEP_BANNED,  /* it waits for another thread */
} nbc_outcome;

static inline nbc_place nbc_run_place(const nbc_run *run, nbc_span span)
{
    return (nbc_place){run->slots[span.slot], span.offset};
}

static inline nbc_link *nbc_run_link(const nbc_run *run, int peer)
{
    return run->route->links ? run->route->links[peer] : NULL;
}

/* An alarm has the one length that a sound message cannot have, and that no receive is too short
 * for: none where data is due, and one byte in the place of a signal. */
static inline int nbc_alarm_bytes(int64_t due)
{
    return due == 0;
}

/* For a run that a transport has just given something to do. */
void nbc_run_wake(nbc_run *run);

nbc_outcome nbc_mpi_issue(nbc_transfer *transfer, nbc_run *run, const nbc_step *step);

/* Is NBC_STEP_DONE once none of the round's requests is open. */
nbc_outcome nbc_mpi_test(nbc_run *run);

/* Notes the end of a transfer's request, which the next test then finds. */
void nbc_mpi_ended(nbc_transfer *transfer, int error, const MPI_Status *status);

/* The part of nbc_run_await that knows the simulator. */
bool nbc_simulator_await(nbc_run *runs, int count, bool block);

/* Returns whether the step is finished. If not, it is left open in `transfer`. */
bool nbc_shm_issue(nbc_transfer *transfer, nbc_run *run, const nbc_step *step, nbc_link *link);

#endif
