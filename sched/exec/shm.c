/* Sends and receives over shared memory. */
#include "sched/exec/transport.h"

static inline void check_length(const nbc_transfer *transfer)
{
    const nbc_message *message = &transfer->message;

    if (transfer->step->kind == NBC_STEP_SEND || message->length == message->bytes)
        return;
    if (message->length == nbc_alarm_bytes(message->bytes))
        nbc_run_fail(transfer->run, transfer->step, NBC_FAULT_PEER, 0);
    else if (message->length > message->bytes)
        nbc_run_fail(transfer->run, transfer->step, NBC_FAULT_TRUNCATED, message->length);
}

static void finished_later(nbc_message *message)
{
    nbc_transfer *transfer = NBC_OWNER(message, nbc_transfer, message);

    check_length(transfer);
    transfer->open = false;
    if (--transfer->run->open_shared == 0)
        nbc_run_wake(transfer->run);
}

static inline void fold_into_reduce(nbc_message *message, const nbc_run *run, const nbc_step *recv)
{
    const nbc_step *reduce = recv + recv->fused;

    message->incoming_first = nbc_same_place(reduce->a, recv->out);
    message->operand =
        nbc_address(nbc_run_place(run, *(message->incoming_first ? &reduce->b : &reduce->a)));
    message->data = nbc_run_place(run, reduce->out);
}

bool nbc_shm_issue(nbc_transfer *transfer, nbc_run *run, const nbc_step *step, nbc_link *link)
{
    const bool sends = step->kind == NBC_STEP_SEND;
    const nbc_span *span = sends ? &step->a : &step->out;
    const bool alarms = sends && run->fault;
    const nbc_place data = alarms ? nbc_place_of("") : nbc_run_place(run, *span);
    const int64_t bytes = alarms ? nbc_alarm_bytes(span->bytes) : span->bytes;
    nbc_message *message = &transfer->message;

    if (sends && !step->synchronous &&
        nbc_link_send_inline(link, run->route->context, (uint32_t)run->tag, data, bytes))
        return true;
    transfer->run = run;
    transfer->step = step;
    message->context = run->route->context;
    message->tag = (uint32_t)run->tag;
    message->synchronous = step->synchronous && !alarms;
    message->kind = run->sched;
    message->data = data;
    message->bytes = bytes;
    message->fold = step->fused ? run->fold : NULL;
    message->done = finished_later;
    if (message->fold)
        fold_into_reduce(message, run, step);
    if (sends ? nbc_link_send(link, message) : nbc_link_recv(link, message)) {
        check_length(transfer);
        return true;
    }
    transfer->open = transfer->shared = true;
    run->open_shared++;
    return false;
}
