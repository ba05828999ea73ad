#include "sched/exec/pool.h"
#include "sched/exec/transport.h"
#include "sched/lock.h"
#include "sched/shm/node.h"

#include <string.h>
#include <utlist.h>

enum { SHORT_BYTES = 4 * KIB, BEYOND_CACHES = 4 * MIB };

nbc_traffic nbc_total_traffic;
uint64_t nbc_shared_messages;
void (*nbc_run_observer)(const nbc_run *run, nbc_run_event event);
_Thread_local nbc_run_bans nbc_banned;

static nbc_run *ready;
static int nready;

void nbc_run_fail(nbc_run *run, const nbc_step *step, nbc_fault fault, int64_t detail)
{
    if (run->fault)
        return;
    run->fault = fault;
    run->faulty = step;
    run->detail = detail;
    run->retried = NULL;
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

static inline void observe(const nbc_run *run, nbc_run_event event)
{
    if (nbc_run_observer && !run->unobserved)
        nbc_run_observer(run, event);
}

static inline nbc_outcome do_transfer(nbc_run *run, const nbc_step *step)
{
    nbc_transfer *transfer = &run->transfers[run->issued];
    nbc_link *link = nbc_run_link(run, step->peer);

    if (link) {
        run->issued += !nbc_shm_issue(transfer, run, step, link);
        nbc_shared_messages += link != nbc_loopback.links && !run->unobserved;
    } else if (nbc_banned.mpi) {
        return NBC_STEP_BANNED;
    } else if (nbc_mpi_issue(transfer, run, step) == NBC_STEP_SLICED) {
        return NBC_STEP_SLICED;
    }
    observe(run, NBC_TRANSFER_ISSUED);
    return NBC_STEP_DONE;
}

/* Most local steps are short and on plain bytes, and deserve a short way. */
static inline bool do_plain_local(const nbc_run *run, const nbc_step *step)
{
    const bool copies = step->kind == NBC_STEP_COPY;
    nbc_kernel *kernel = copies ? NULL : run->reducers[step->op].kernel;

    if (!run->plain || nbc_threaded || step->a.bytes > SHORT_BYTES ||
        (copies ? step->a.bytes > step->out.bytes : !kernel))
        return false;

    char *out = nbc_address(nbc_run_place(run, step->out)),
         *a = nbc_address(nbc_run_place(run, step->a));

    if (copies)
        memmove(out, a, (size_t)step->a.bytes);
    else
        kernel(out, a, nbc_address(nbc_run_place(run, step->b)), (size_t)step->a.bytes);
    return true;
}

NBC_OUTLINED static nbc_outcome do_local(nbc_run *run, const nbc_step *step)
{
    const bool copies = step->kind == NBC_STEP_COPY;
    const int64_t done = run->step_done, left = step->out.bytes - done;
    const int64_t unit = copies ? 1 : run->reducers[step->op].unit;
    const int64_t bytes =
        left <= NBC_SLICE_BYTES ? left : nbc_max(1, NBC_SLICE_BYTES / unit) * unit;
    const nbc_place out = nbc_place_after(nbc_run_place(run, step->out), done);
    const nbc_place a = nbc_place_after(nbc_run_place(run, step->a), done);
    const bool sound = !run->fault; /* a user's op must not be given what never arrived */
    nbc_fault fault = NBC_FAULT_NONE;

    if (!copies && !run->reducers[step->op].kernel && nbc_banned.user_ops) {
        nbc_banned.user_op_was_due = true;
        return NBC_STEP_BANNED;
    }
    nbc_unlock();
    if (copies && step->out.bytes >= BEYOND_CACHES && !out.slot.layout && !a.slot.layout)
        nbc_copy_past_caches(nbc_address(out), nbc_address(a), (size_t)bytes);
    else if (copies)
        nbc_copy(out, a, bytes);
    else if (sound)
        fault = nbc_reduce(&run->reducers[step->op], out, a,
                           nbc_place_after(nbc_run_place(run, step->b), done), bytes,
                           nbc_address(nbc_run_place(run, (nbc_span){run->sched->scratch_bytes})));
    nbc_lock();
    if (fault)
        nbc_run_fail(run, step, fault, MPI_ERR_OP);
    if (step->a.bytes > step->out.bytes)
        nbc_run_fail(run, step, NBC_FAULT_TRUNCATED, step->a.bytes);

    run->step_done = bytes < left ? done + bytes : 0;
    return bytes < left ? NBC_STEP_SLICED : NBC_STEP_DONE;
}

static inline nbc_outcome do_barrier(nbc_run *run, const nbc_step *step)
{
    const nbc_outcome outcome = !run->open_mpi   ? NBC_STEP_DONE
                                : nbc_banned.mpi ? NBC_STEP_BANNED
                                                 : nbc_mpi_test(run);

    if (outcome != NBC_STEP_DONE || run->open_shared > 0)
        return outcome == NBC_STEP_DONE ? NBC_STEP_PENDING : outcome;
    run->issued = run->tested = 0;
    observe(run, NBC_ROUND_ENDS);
    if (step + 1 < run->end)
        observe(run, NBC_ROUND_BEGINS);
    return NBC_STEP_DONE;
}

static inline nbc_outcome do_step(nbc_run *run, const nbc_step *step, int64_t *budget)
{
    if (step->kind == NBC_STEP_BARRIER)
        return do_barrier(run, step);
    if (!run->plain && step->kind == NBC_STEP_SEND && run->slots[step->a.slot].layout) {
        if (*budget <= 0)
            return NBC_STEP_SLICED;
        *budget -= step->a.bytes; /* for its packing */
    }
    if (nbc_is_transfer(step))
        return do_transfer(run, step);
    if (step->fused && run->fold && nbc_run_link(run, step[-step->fused].peer))
        return NBC_STEP_DONE;
    if (*budget <= 0)
        return NBC_STEP_SLICED;
    *budget -= step->out.bytes - run->step_done;
    return do_plain_local(run, step) ? NBC_STEP_DONE : do_local(run, step);
}

static inline void finish(nbc_run *run)
{
    if (!run->unobserved)
        nbc_traffic_add(&nbc_total_traffic, &run->sched->traffic);
    if (run->transfers != run->own.transfers)
        nbc_pool_give(run->transfers);
    run->finished(run);
}

/* One turn for a run that the caller owns. Returns whether it moved. */
static bool advance(nbc_run *run)
{
    const nbc_step *first = run->step;
    const int open_mpi = run->open_mpi;
    int64_t budget = NBC_SLICE_BYTES;

    for (const nbc_step *step = first; step < run->end; run->step = ++step) {
        const nbc_outcome outcome = do_step(run, step, &budget);

        if (outcome == NBC_STEP_DONE)
            continue;
        run->asleep = outcome == NBC_STEP_PENDING && run->open_mpi == 0;
        if (!run->asleep)
            make_ready(run);
        return outcome == NBC_STEP_SLICED || step != first || run->open_mpi != open_mpi;
    }
    finish(run);
    return true;
}

nbc_fault nbc_run_reserve(nbc_run *run)
{
    const nbc_sched *sched = run->sched;

    const size_t scratch_at =
        (size_t)nbc_round_up(sched->width * (int64_t)sizeof(nbc_transfer), NBC_CACHE_LINE);
    const size_t bytes = scratch_at + (size_t)(sched->scratch_bytes + run->workspace_bytes);
    char *memory = bytes <= sizeof run->own ? run->own.bytes : nbc_pool_take(bytes);

    if (!memory)
        return NBC_FAULT_MEMORY;
    run->transfers = (void *)memory;
    run->slots[NBC_SCRATCH] = nbc_place_of(memory + scratch_at).slot;
    run->fold = run->plain && nbc_reducer_streams(run->reducers) ? run->reducers->kernel : NULL;
    run->fault = NBC_FAULT_NONE;
    run->step = sched->steps;
    run->end = sched->steps + sched->nsteps;
    if (sched->nsteps > 0)
        observe(run, NBC_ROUND_BEGINS);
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

NBC_COLD static bool poll_loopback(void)
{
    return nbc_endpoint_poll(&nbc_loopback);
}

bool nbc_run_pass(void)
{
    bool moved = nbc_endpoint_poll(&nbc_node);

    if (nbc_loopback.active[0])
        moved |= poll_loopback();
    for (int turns = nready; turns > 0 && ready; turns--) {
        nbc_run *run = ready;

        DL_DELETE(ready, run);
        nready--;
        moved |= advance(run);
    }
    return moved;
}

void nbc_run_linger(void)
{
    if (!ready)
        nbc_endpoint_linger(&nbc_node);
}

bool nbc_run_await(bool block)
{
    return ready && nbc_simulator_await(ready, nready, block);
}

int nbc_route_probe(const nbc_route *route, int size, int tag, int *error)
{
    bool all_linked = route->links;

    for (int peer = 0; route->links && peer < size; peer++) {
        if (route->links[peer] && nbc_link_probe(route->links[peer], route->context, (uint32_t)tag))
            return peer;
        all_linked &= route->links[peer] != NULL;
    }
    return all_linked || nbc_banned.mpi ? NBC_NOBODY : nbc_channel_probe(route, tag, error);
}

uint64_t nbc_run_fingerprint(const nbc_run *run)
{
    uint64_t sum = ((uint64_t)(run->step - run->sched->steps) << 32) + (uint64_t)run->step_done;

    for (const nbc_transfer *t = run->transfers; t < run->transfers + run->issued; t++)
        sum += !t->open;
    return sum;
}
