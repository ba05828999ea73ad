/* Sends and receives over MPI point-to-point. Everything travels as packed bytes. */
#include "sched/exec/pool.h"
#include "sched/exec/transport.h"
#include "sched/lock.h"

static nbc_outcome close_transfer(nbc_transfer *transfer)
{
    nbc_pool_give(transfer->staging);
    transfer->open = false;
    return NBC_STEP_DONE;
}

static nbc_outcome fail(nbc_transfer *transfer, int error)
{
    int error_class = MPI_ERR_OTHER;

    PMPI_Error_class(error, &error_class);
    if (error_class == MPI_ERR_TRUNCATE)
        nbc_run_fail(transfer->run, transfer->step, NBC_FAULT_TRUNCATED, 0);
    else
        nbc_run_fail(transfer->run, transfer->step, NBC_FAULT_MPI, error);
    return close_transfer(transfer);
}

/* Packs or unpacks one slice of the first `bytes`. Returns whether that was the last. */
static bool stage(const nbc_transfer *transfer, int64_t bytes)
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

nbc_outcome nbc_mpi_issue(nbc_transfer *transfer)
{
    nbc_run *run = transfer->run;
    const nbc_step *step = transfer->step;
    const nbc_span span = nbc_payload(step);
    const nbc_place data = nbc_run_place(run, span);
    const bool sends = step->kind == NBC_STEP_SEND;

    if (run->step_done == 0)
        transfer->staging = data.slot.layout ? nbc_pool_take((size_t)span.bytes) : NULL;
    if (data.slot.layout && !transfer->staging) {
        nbc_run_fail(run, step, NBC_FAULT_MEMORY, 0);
        return close_transfer(transfer);
    }
    if (data.slot.layout && sends && !stage(transfer, span.bytes))
        return NBC_STEP_SLICED;

    char *memory = data.slot.layout ? transfer->staging : nbc_address(data);
    const int error = sends ? (step->synchronous ? PMPI_Issend : PMPI_Isend)(
                                  memory, (int)span.bytes, MPI_BYTE, step->peer, run->tag,
                                  run->route->comm, &transfer->request)
                            : PMPI_Irecv(memory, (int)span.bytes, MPI_BYTE, step->peer, run->tag,
                                         run->route->comm, &transfer->request);

    return error ? fail(transfer, error) : NBC_STEP_DONE;
}

bool nbc_transfer_is_pending(const nbc_transfer *transfer)
{
    int done = !transfer->open;

    if (!done && !transfer->shared)
        PMPI_Request_get_status(transfer->request, &done, MPI_STATUS_IGNORE);
    return !done;
}

nbc_outcome nbc_mpi_test(nbc_transfer *transfer)
{
    const bool unpacks = transfer->staging && transfer->step->kind == NBC_STEP_RECV;

    if (transfer->request != MPI_REQUEST_NULL) {
        MPI_Status status;
        int done = 0;
        int error = PMPI_Test(&transfer->request, &done, unpacks ? &status : MPI_STATUS_IGNORE);

        if (!error && done && unpacks)
            error = PMPI_Get_count(&status, MPI_BYTE, &transfer->arrived);
        if (error)
            return fail(transfer, error);
        if (!done)
            return NBC_STEP_PENDING;
    }
    return unpacks && !stage(transfer, transfer->arrived) ? NBC_STEP_SLICED
                                                          : close_transfer(transfer);
}
