/* Sends and receives over MPI point-to-point. Everything travels as packed bytes. */
#include "sched/exec/credit.h"
#include "sched/exec/pool.h"
#include "sched/exec/transport.h"
#include "sched/lock.h"

static nbc_outcome close_transfer(nbc_transfer *transfer)
{
    if (transfer->staging)
        nbc_pool_give(transfer->staging);
    transfer->open = false;
    return NBC_STEP_DONE;
}

NBC_COLD static void note_failure(const nbc_transfer *transfer, int error)
{
    int error_class = MPI_ERR_OTHER;

    PMPI_Error_class(error, &error_class);
    if (error_class == MPI_ERR_TRUNCATE)
        nbc_run_fail(transfer->run, transfer->step, NBC_FAULT_TRUNCATED, 0);
    else
        nbc_run_fail(transfer->run, transfer->step, NBC_FAULT_MPI, error);
}

/* A step that could not be issued is tried once more, since a peer waits for it. */
NBC_COLD static nbc_outcome stumble(nbc_transfer *transfer, nbc_fault fault, int error)
{
    nbc_run *run = transfer->run;
    const bool first = !run->fault || run->retried != transfer->step;

    nbc_run_fail(run, transfer->step, fault, error);
    run->retried = transfer->step;
    run->out_of_step |= !first;
    close_transfer(transfer);
    return first ? NBC_STEP_SLICED : NBC_STEP_DONE;
}

/* Packs or unpacks one slice of the first `bytes`. Returns whether that was the last. */
NBC_OUTLINED static bool stage(const nbc_transfer *transfer, int64_t bytes)
{
    nbc_run *run = transfer->run;
    const int64_t done = run->step_done, taken = nbc_min(NBC_SLICE_BYTES, bytes - done);
    const nbc_place data = nbc_place_after(nbc_run_place(run, nbc_payload(transfer->step)), done);

    nbc_unlock();
    if (transfer->step->kind == NBC_STEP_SEND)
        nbc_pack(transfer->staging + done, data, taken);
    else
        nbc_unpack(data, transfer->staging + done, taken);
    nbc_lock();
    run->step_done = done + taken < bytes ? done + taken : 0;
    return run->step_done == 0;
}

static inline int receive(const nbc_route *route, nbc_mpi_message *message, void *memory, int bytes,
                          int peer, int tag)
{
    message->enveloped = false;
    if (!route->multiplexed)
        return PMPI_Irecv(memory, bytes, MPI_BYTE, peer, tag, route->channel->comm,
                          &message->request);
    nbc_channel_recv(route, message, memory, bytes, peer, tag);
    return MPI_SUCCESS;
}

static inline nbc_outcome post(nbc_transfer *transfer, void *memory, int bytes)
{
    nbc_run *run = transfer->run;
    const nbc_step *step = transfer->step;
    bool copied = false;
    const int error = step->kind == NBC_STEP_RECV
                          ? receive(run->route, &transfer->mpi, memory, bytes, step->peer, run->tag)
                          : nbc_send_on_credit(run->route, &transfer->mpi, memory, bytes,
                                               step->peer, run->tag, step->synchronous, &copied);

    if (error)
        return stumble(transfer, NBC_FAULT_MPI, error);
    if (copied)
        return close_transfer(transfer);
    transfer->open = true;
    transfer->shared = false;
    run->issued++;
    run->open_mpi++;
    return NBC_STEP_DONE;
}

NBC_OUTLINED static nbc_outcome post_staged(nbc_transfer *transfer, int64_t bytes)
{
    if (transfer->run->step_done == 0 && !(transfer->staging = nbc_pool_take((size_t)bytes)))
        return stumble(transfer, NBC_FAULT_MEMORY, 0);
    if (transfer->step->kind == NBC_STEP_SEND && !stage(transfer, bytes))
        return NBC_STEP_SLICED;
    return post(transfer, transfer->staging, (int)bytes);
}

nbc_outcome nbc_mpi_issue(nbc_transfer *transfer, nbc_run *run, const nbc_step *step)
{
    const bool sends = step->kind == NBC_STEP_SEND;
    const nbc_span *span = sends ? &step->a : &step->out;
    const nbc_place data = nbc_run_place(run, *span);
    const bool alarms = sends && run->fault && run->step_done == 0;

    transfer->run = run;
    transfer->step = step;
    if (data.slot.layout && span->bytes && !alarms)
        return post_staged(transfer, span->bytes);
    transfer->staging = NULL;
    if (alarms || (!sends && !span->bytes))
        return post(transfer, &transfer->signal, nbc_alarm_bytes(span->bytes));
    return post(transfer, nbc_address(data), (int)span->bytes);
}

bool nbc_transfer_is_pending(const nbc_transfer *transfer)
{
    int done = !transfer->open;

    if (!done && !transfer->shared && !nbc_banned.mpi &&
        !(transfer->mpi.enveloped && transfer->mpi.posted))
        PMPI_Request_get_status(transfer->mpi.request, &done, MPI_STATUS_IGNORE);
    return !done;
}

static inline bool unpacks(const nbc_transfer *transfer)
{
    return transfer->staging && transfer->step->kind == NBC_STEP_RECV;
}

void nbc_mpi_ended(nbc_transfer *transfer, int error, const MPI_Status *status)
{
    const nbc_route *route = transfer->run->route;
    const bool receives = transfer->step->kind == NBC_STEP_RECV;
    nbc_mpi_message *message = &transfer->mpi;

    message->request = MPI_REQUEST_NULL;
    if (!error && receives && !route->multiplexed)
        error = PMPI_Get_count(status, MPI_BYTE, &message->arrived);
    if (!receives && route->multiplexed)
        nbc_channel_sent(route->channel, message);
    if (error) {
        message->arrived = 0;
        note_failure(transfer, error);
    } else if (receives && message->arrived == nbc_alarm_bytes(transfer->step->out.bytes)) {
        nbc_run_fail(transfer->run, transfer->step, NBC_FAULT_PEER, 0);
    }
}

/* Returns whether the envelope is through. That ends a message whose data went with it. */
NBC_OUTLINED static bool test_envelope(nbc_transfer *transfer)
{
    nbc_mpi_message *message = &transfer->mpi;
    const int error = nbc_channel_test(transfer->run->route->channel, message);

    if (message->enveloped)
        return false;
    transfer->run->out_of_step |= error && error != MPI_ERR_TRUNCATE;
    if (message->request == MPI_REQUEST_NULL)
        nbc_mpi_ended(transfer, error, NULL);
    else if (error)
        note_failure(transfer, error);
    return true;
}

static inline nbc_outcome test(nbc_transfer *transfer)
{
    if (transfer->mpi.enveloped && !test_envelope(transfer))
        return NBC_STEP_PENDING;
    if (transfer->mpi.request != MPI_REQUEST_NULL) {
        MPI_Status status;
        int done = 0;
        const int error = NBC_SIMULATED ? MPI_SUCCESS
                                        : nbc_mpi_test_request(&transfer->mpi.request, &done,
                                                               transfer->step->kind == NBC_STEP_RECV
                                                                   ? &status
                                                                   : MPI_STATUS_IGNORE);

        if (!error && !done)
            return NBC_STEP_PENDING;
        nbc_mpi_ended(transfer, error, &status);
    }
    return unpacks(transfer) && !stage(transfer, transfer->mpi.arrived) ? NBC_STEP_SLICED
                                                                        : close_transfer(transfer);
}

/* The round needs all of its requests, so testing the first open one is as good as testing all. */
nbc_outcome nbc_mpi_test(nbc_run *run)
{
    if (run->route->multiplexed && run->route->channel->nposted > 0)
        nbc_channel_listen(run->route->channel);
    for (int64_t unpacked = 0; run->open_mpi > 0; run->tested++) {
        nbc_transfer *transfer = &run->transfers[run->tested];

        if (transfer->shared)
            continue;
        if (unpacked >= NBC_SLICE_BYTES)
            return NBC_STEP_SLICED;

        const nbc_outcome outcome = test(transfer);

        if (outcome != NBC_STEP_DONE)
            return outcome;
        unpacked += unpacks(transfer) ? transfer->mpi.arrived : 0;
        run->open_mpi--;
    }
    return NBC_STEP_DONE;
}
