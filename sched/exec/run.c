#include "sched/exec/pool.h"
#include "sched/exec/transport.h"
#include "sched/lock.h"
#include "sched/shm/node.h"

#include <utlist.h>

/* What a step that is not a copy or a reduce takes from a turn, so that even a schedule of many
 * tiny steps gives way. */
enum { STEP_COST = 256 };

nbc_traffic nbc_total_traffic;
void (*nbc_run_observer)(const nbc_run *run, nbc_run_event event);

static nbc_run *ready;
static int nready;

void nbc_run_fail(nbc_run *run, const nbc_step *step, nbc_fault fault, int64_t detail)
{
    if (run->fault)
        return;
    run->fault = fault;
    run->faulty = step;
    run->detail = detail;
}

static void make_ready(nbc_run *run)
{
    DL_APPEND(ready, run);
    nready++;
}

void nbc_run_wake(nbc_run *run)
{
    if (run->asleep)
        make_ready(run);
    run->asleep = false;
}

static nbc_outcome do_transfer(nbc_run *run, const nbc_step *step)
{
    nbc_transfer *transfer = &run->transfers[run->issued];
    nbc_link *link = nbc_run_link(run, step->peer);

    transfer->run = run;
    transfer->step = step;
    transfer->open = true;
    transfer->shared = link;
    if (link)
        nbc_shm_issue(transfer, link);
    else if (nbc_mpi_issue(transfer) == NBC_STEP_SLICED)
        return NBC_STEP_SLICED;
    run->issued++;
    run->duplex |= step->kind == NBC_STEP_SEND;
    nbc_total_traffic.messages[step->kind]++;
    nbc_total_traffic.bytes[step->kind] += (uint64_t)nbc_payload(step).bytes;
    nbc_total_traffic.shared_messages += link != NULL;
    if (nbc_run_observer)
        nbc_run_observer(run, NBC_TRANSFER_ISSUED);
    return NBC_STEP_DONE;
}

static nbc_outcome do_local(nbc_run *run, const nbc_step *step, int64_t *budget)
{
    const bool copies = step->kind == NBC_STEP_COPY;
    const int64_t done = run->step_done, left = step->out.bytes - done;
    const int64_t unit = copies ? 1 : run->reducers[step->op].unit;
    const int64_t bytes =
        left <= NBC_SLICE_BYTES ? left : nbc_max(1, NBC_SLICE_BYTES / unit) * unit;
    const nbc_place out = nbc_place_after(nbc_run_place(run, step->out), done);
    const nbc_place a = nbc_place_after(nbc_run_place(run, step->a), done);
    nbc_fault fault = NBC_FAULT_NONE;

    nbc_unlock();
    if (copies)
        nbc_copy(out, a, bytes);
    else
        fault =
            nbc_reduce(&run->reducers[step->op], out, a,
                       nbc_place_after(nbc_run_place(run, step->b), done), bytes, run->workspace);
    nbc_lock();
    if (fault)
        nbc_run_fail(run, step, fault, MPI_ERR_OP);
    if (step->a.bytes > step->out.bytes)
        nbc_run_fail(run, step, NBC_FAULT_TRUNCATED, step->a.bytes);
    *budget -= bytes;
    run->step_done = bytes < left ? done + bytes : 0;
    return bytes < left ? NBC_STEP_SLICED : NBC_STEP_DONE;
}

/* The round needs all of its requests, so testing the first open one is as good as testing all. */
static nbc_outcome do_barrier(nbc_run *run, const nbc_step *step)
{
    for (; run->tested < run->issued; run->tested++) {
        nbc_transfer *transfer = &run->transfers[run->tested];
        const nbc_outcome outcome =
            transfer->open && !transfer->shared ? nbc_mpi_test(transfer) : NBC_STEP_DONE;

        if (outcome != NBC_STEP_DONE)
            return outcome;
    }
    if (run->open_shared > 0)
        return NBC_STEP_PENDING;
    run->issued = run->tested = 0;
    run->duplex = false;
    if (nbc_run_observer) {
        nbc_run_observer(run, NBC_ROUND_ENDS);
        if (step + 1 < run->sched->steps + run->sched->nsteps)
            nbc_run_observer(run, NBC_ROUND_BEGINS);
    }
    return NBC_STEP_DONE;
}

static nbc_outcome do_step(nbc_run *run, const nbc_step *step, int64_t *budget)
{
    if (step->kind == NBC_STEP_BARRIER)
        return do_barrier(run, step);
    if (nbc_is_transfer(step)) {
        *budget -= STEP_COST + nbc_min(nbc_payload(step).bytes, NBC_SMALL_CELL_BYTES);
        return do_transfer(run, step);
    }
    if (step->fused && nbc_shm_folds(run, step - step->fused))
        return NBC_STEP_DONE;
    return do_local(run, step, budget);
}

/* One turn for a run that the caller owns. Returns whether it moved. */
static bool advance(nbc_run *run)
{
    const nbc_step *first = run->step, *end = run->sched->steps + run->sched->nsteps;
    const int tested = run->tested;
    int64_t budget = 2 * (int64_t)NBC_SLICE_BYTES;
    nbc_outcome outcome = NBC_STEP_DONE;

    while (run->step < end && budget > 0 &&
           (outcome = do_step(run, run->step, &budget)) == NBC_STEP_DONE)
        run->step++;
    if (run->step == end) {
        nbc_pool_give(run->transfers);
        run->transfers = NULL;
        run->finished(run);
        return true;
    }
    run->asleep = outcome == NBC_STEP_PENDING && run->tested == run->issued;
    if (!run->asleep)
        make_ready(run);
    return outcome != NBC_STEP_PENDING || run->step != first || run->tested != tested;
}

nbc_fault nbc_run_reserve(nbc_run *run)
{
    const int64_t transfers = run->sched->width * (int64_t)sizeof(nbc_transfer);
    const int64_t scratch_at = nbc_round_up(transfers, NBC_CACHE_LINE);
    const int64_t workspace_at = scratch_at + run->sched->scratch_bytes;
    char *memory = nbc_pool_take((size_t)(workspace_at + run->workspace_bytes));

    if (!memory)
        return NBC_FAULT_MEMORY;
    run->transfers = (void *)memory;
    run->slots[NBC_SCRATCH] = (nbc_slot){(uintptr_t)(memory + scratch_at), NULL};
    run->workspace = memory + workspace_at;
    run->fault = NBC_FAULT_NONE;
    run->step = run->sched->steps;
    run->step_done = 0;
    run->issued = run->tested = run->open_shared = 0;
    run->asleep = run->duplex = false;
    if (nbc_run_observer && run->sched->nsteps > 0)
        nbc_run_observer(run, NBC_ROUND_BEGINS);
    return NBC_FAULT_NONE;
}

void nbc_run_start(nbc_run *run)
{
    advance(run);
}

void nbc_run_enqueue(nbc_run *run)
{
    make_ready(run);
}

bool nbc_run_pass(void)
{
    bool moved = nbc_endpoint_poll(&nbc_node);

    for (int turns = nready; turns > 0 && ready; turns--) {
        nbc_run *run = ready;

        DL_DELETE(ready, run);
        nready--;
        moved |= advance(run);
    }
    return moved;
}

uint64_t nbc_run_fingerprint(const nbc_run *run)
{
    uint64_t sum = ((uint64_t)(run->step - run->sched->steps) << 32) + (uint64_t)run->step_done;

    for (const nbc_transfer *t = run->transfers; t < run->transfers + run->issued; t++)
        sum += !t->open;
    return sum;
}
