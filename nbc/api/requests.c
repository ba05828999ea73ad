/* Starting, handing over, freeing and converting operations. */
#include "nbc/api/runtime.h"

/* A Fortran request is a positive INTEGER: the index, and the low bits of the generation. */
enum { FORTRAN_NULL = -1, FORTRAN_GENERATIONS = 511 };

static nbc_engine *const engine = &nbc_process.engine;

static int check_startable(NBC_Handle handle)
{
    const nbc_op *op = nbc_op_of(engine, handle);

    if (!op || !op->persistent)
        return nbc_refuse(NBC_ARG_HANDLE, op ? "is not persistent" : "is null or has been freed");
    return op->state == NBC_OP_IDLE ? NBC_OK : nbc_refuse(NBC_ARG_HANDLE, "is still active");
}

NBC_FLATTENED int PNBC_Start(NBC_Handle *handle)
{
    if (!handle)
        return nbc_error_null("NBC_Start", "handle");
    nbc_enter();

    int result = check_startable(*handle);

    result =
        result ? nbc_prefix_error(result, "handle ") : nbc_op_start(nbc_op_of(engine, *handle));
    return nbc_leave_with("NBC_Start", result);
}
NBC_WEAK_ALIAS(Start);

/* The first sweep starts nothing, so that one bad handle refuses the whole call. The second checks
 * again, for a handle that is listed twice. */
static int start_all(int count, const NBC_Handle handles[])
{
    for (int sweep = 0; sweep < 2; sweep++)
        for (int i = 0; i < count; i++) {
            int result = check_startable(handles[i]);

            if (result)
                return nbc_prefix_error(result, "handles[%d] ", i);
            if (sweep == 1 && (result = nbc_op_start(nbc_op_of(engine, handles[i]))))
                return result;
        }
    return NBC_OK;
}

int PNBC_Startall(int count, NBC_Handle handles[])
{
    int result = nbc_check_handles("NBC_Startall", count, handles);

    if (result)
        return result;
    nbc_enter();
    return nbc_leave_with("NBC_Startall", start_all(count, handles));
}
NBC_WEAK_ALIAS(Startall);

/* `done` may be NULL. */
static void take_over(nbc_op *op, void (*done)(int, void *), void *arg)
{
    op->taken_over = true;
    op->done = done;
    op->done_arg = arg;
    if (op->state == NBC_OP_IDLE) {
        op->state = NBC_OP_DONE;
        op->outcome.code = NBC_OK;
    }
    if (op->state == NBC_OP_DONE)
        nbc_callback_due(op);
}

static int on_complete(NBC_Handle *handle, void (*done)(int, void *), void *arg)
{
    nbc_op *op = nbc_op_of(engine, *handle);

    if (op && op->taken_over)
        return nbc_error(NBC_INVALID_PARAM, "handle has a callback already");

    /* Waiting for an inactive handle succeeds, so its callback is told the same. */
    const int result = op ? NBC_OK : nbc_op_new(engine, "NBC_On_complete", &op);

    if (result)
        return result;
    if (!op->persistent) {
        nbc_op_renew_handle(op);
        *handle = NBC_REQUEST_NULL;
    }
    take_over(op, done, arg);
    return NBC_OK;
}

int PNBC_On_complete(NBC_Handle *handle, void (*done)(int result, void *arg), void *arg)
{
    if (!handle || !done)
        return nbc_error_null("NBC_On_complete", handle ? "done" : "handle");
    nbc_enter();
    return nbc_leave_with("NBC_On_complete", on_complete(handle, done, arg));
}
NBC_WEAK_ALIAS(On_complete);

int PNBC_Request_free(NBC_Handle *handle)
{
    if (!handle)
        return nbc_error_null("NBC_Request_free", "handle");
    nbc_enter();

    nbc_op *op = nbc_op_of(engine, *handle);

    if (op && op->state == NBC_OP_IDLE) {
        nbc_op_release(op);
    } else if (op) {
        op->unwanted = true;
        nbc_op_renew_handle(op);
        if (!op->taken_over)
            take_over(op, NULL, NULL);
    }
    nbc_leave();
    *handle = NBC_REQUEST_NULL;
    return op ? NBC_OK
              : NBC_Set_error(NBC_INVALID_PARAM, "NBC_Request_free",
                              "handle is null or has been freed");
}
NBC_WEAK_ALIAS(Request_free);

MPI_Fint NBC_Handle_c2f(NBC_Handle handle)
{
    const uint64_t generation = 1 + (handle >> NBC_INDEX_BITS) % FORTRAN_GENERATIONS;

    return handle ? (MPI_Fint)(generation << NBC_INDEX_BITS | handle % NBC_MOST_OPS) : FORTRAN_NULL;
}

NBC_Handle NBC_Handle_f2c(MPI_Fint request)
{
    const uint32_t index = (uint32_t)request % NBC_MOST_OPS;

    nbc_enter();

    const NBC_Handle handle = index < engine->ops.count && engine->ops.table[index]->comm
                                  ? engine->ops.table[index]->handle
                                  : NBC_REQUEST_NULL;

    nbc_leave();
    return NBC_Handle_c2f(handle) == request ? handle : NBC_REQUEST_NULL;
}
