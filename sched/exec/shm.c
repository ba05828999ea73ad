/* Sends and receives over shared memory. */
#include "sched/exec/transport.h"

bool nbc_shm_folds(const nbc_run *run, const nbc_step *recv)
{
    const nbc_step *reduce = recv + recv->fused;
    const int64_t unit = run->reducers[reduce->op].unit;

    return run->reducers[reduce->op].kernel && nbc_run_link(run, recv->peer) &&
           unit <= NBC_FOLD_UNIT && (unit & (unit - 1)) == 0 &&
           !run->slots[reduce->out.slot].layout && !run->slots[reduce->a.slot].layout &&
           !run->slots[reduce->b.slot].layout;
}

static void close_transfer(nbc_transfer *transfer)
{
    const nbc_message *message = &transfer->message;

    transfer->open = false;
    if (message->length > message->bytes)
        nbc_run_fail(transfer->run, transfer->step, NBC_FAULT_TRUNCATED, message->length);
}

static void finished_later(nbc_message *message)
{
    nbc_transfer *transfer = NBC_OWNER(message, nbc_transfer, message);

    close_transfer(transfer);
    if (--transfer->run->open_shared == 0)
        nbc_run_wake(transfer->run);
}

static void fold_into_reduce(nbc_message *message, const nbc_run *run, const nbc_step *recv)
{
    const nbc_step *reduce = recv + recv->fused;

    message->fold = run->reducers[reduce->op].kernel;
    message->incoming_first = nbc_same_place(reduce->a, recv->out);
    message->operand =
        nbc_address(nbc_run_place(run, message->incoming_first ? reduce->b : reduce->a));
    message->data = nbc_run_place(run, reduce->out);
}

void nbc_shm_issue(nbc_transfer *transfer, nbc_link *link)
{
    nbc_run *run = transfer->run;
    const nbc_step *step = transfer->step;
    const nbc_span span = nbc_payload(step);
    nbc_message *message = &transfer->message;

    message->context = run->route->context;
    message->tag = (uint32_t)run->tag;
    message->synchronous = step->synchronous;
    message->duplex = run->duplex;
    message->data = nbc_run_place(run, span);
    message->bytes = span.bytes;
    message->length = 0;
    message->fold = NULL;
    message->done = finished_later;
    if (step->fused && nbc_shm_folds(run, step))
        fold_into_reduce(message, run, step);
    if (step->kind == NBC_STEP_SEND ? nbc_link_send(link, message) : nbc_link_recv(link, message))
        close_transfer(transfer);
    else
        run->open_shared++;
}
