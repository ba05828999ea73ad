/* Starting, handing over and freeing operations. */
#include "nbc/core/engine.h"
#include "nbc/drive/progress.h"

static int check_startable(NBC_Handle handle)
{
    const nbc_op *op = nbc_op_of(handle);

    if (!op || !op->persistent)
        return nbc_error(NBC_INVALID_PARAM, op ? "is not persistent" : "is null or has been freed");
    return op->state == NBC_OP_IDLE ? NBC_OK : nbc_error(NBC_INVALID_PARAM, "is still active");
}

NBC_FLATTENED int PNBC_Start(NBC_Handle *handle)
{
    if (!handle)
        return nbc_error_null("NBC_Start", "handle");
    nbc_enter();

    int result = check_startable(*handle);

    result = result ? nbc_error(result, "handle %s", NBC_Last_error())
                    : nbc_op_start(nbc_op_of(*handle));
    nbc_leave();
    return nbc_return("NBC_Start", result);
}
NBC_DEFINE_TWIN(Start);

/* The first sweep starts nothing, so that one bad handle refuses the whole call. The second checks
 * again, for a handle that is listed twice. */
static int start_all(int count, const NBC_Handle handles[])
{
    for (int sweep = 0; sweep < 2; sweep++)
        for (int i = 0; i < count; i++) {
            int result = check_startable(handles[i]);

            if (result)
                return nbc_error(result, "handles[%d] %s", i, NBC_Last_error());
            if (sweep == 1 && (result = nbc_op_start(nbc_op_of(handles[i]))))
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
    result = start_all(count, handles);
    nbc_leave();
    return nbc_return("NBC_Startall", result);
}
NBC_DEFINE_TWIN(Startall);

/* `done` may be NULL. */
static void take_over(nbc_op *op, void (*done)(int, void *), void *arg)
{
    op->taken_over = true;
    op->done = done;
    op->done_arg = arg;
    if (op->state == NBC_OP_IDLE) {
        op->state = NBC_OP_DONE;
        op->result = NBC_OK;
    }
    if (op->state == NBC_OP_DONE)
        nbc_callback_due(op);
}

static int on_complete(NBC_Handle *handle, void (*done)(int, void *), void *arg)
{
    nbc_op *op = nbc_op_of(*handle);

    if (op && op->taken_over)
        return nbc_error(NBC_INVALID_PARAM, "handle has a callback already");

    /* Waiting for an inactive handle succeeds, so its callback is told the same. */
    const int result = op ? NBC_OK : nbc_op_new("NBC_On_complete", &op);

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

    const int result = on_complete(handle, done, arg);

    nbc_leave();
    return nbc_return("NBC_On_complete", result);
}
NBC_DEFINE_TWIN(On_complete);

int PNBC_Request_free(NBC_Handle *handle)
{
    if (!handle)
        return nbc_error_null("NBC_Request_free", "handle");
    nbc_enter();

    nbc_op *op = nbc_op_of(*handle);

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
NBC_DEFINE_TWIN(Request_free);
