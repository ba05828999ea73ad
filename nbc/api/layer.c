#include "nbc/api/layer.h"

#include "nbc/core/engine.h"
#include "nbc/core/recall.h"
#include "nbc/core/setup.h"

#include <utlist.h>

bool NBC_Layer_wants_thread(void)
{
    nbc_settings_load();
    return nbc_settings[NBC_SET_PROGRESS] == NBC_PROGRESS_THREAD;
}

int NBC_Layer_adopt(MPI_Comm comm, MPI_Comm twin)
{
    nbc_comm *state;

    nbc_enter();

    int result = nbc_comm_of(comm, &state);

    if (result == NBC_OK) {
        state->route.comm = twin;
        result = nbc_setup_finish(state);
        state->adopted = result == NBC_OK;
    }
    nbc_leave();
    return result;
}

int NBC_Layer_adopted(void)
{
    const nbc_comm *comm;
    int count = 0;

    nbc_enter();
    DL_FOREACH (nbc_all_comms, comm)
        count += comm->adopted;
    nbc_leave();
    return count;
}

/* All ranks of a reduction pass the same op and type, so all refuse alike a pair that only MPI
 * knows. */
int NBC_Layer_launch(const char *name, MPI_Comm comm, bool persistent, const nbc_call *call,
                     NBC_Handle *handle)
{
    nbc_comm *state;

    nbc_enter();

    const bool ours = nbc_comm_of(comm, &state) == NBC_OK && state->adopted &&
                      !(nbc_settings[NBC_SET_LEAVE_TO_MPI] >> call->collective & 1);

    ++*(ours ? &nbc_engine.served : &nbc_engine.handed_back);
    nbc_leave();
    if (!ours)
        return NBC_NOT_IMPLEMENTED;

    const int result = persistent ? nbc_launch(name, comm, true, nbc_describe_call, call, handle)
                                  : nbc_launch_call(name, comm, call, handle);

    if (!nbc_collectives[call->collective]->reduces ||
        (result != NBC_OP_NOT_SUPPORTED && result != NBC_DATATYPE_NOT_SUPPORTED))
        return result;
    nbc_enter();
    state->failed_calls--;
    nbc_engine.served--;
    nbc_engine.handed_back++;
    nbc_leave();
    return NBC_NOT_IMPLEMENTED;
}

bool NBC_Layer_busy(void)
{
    nbc_lock();

    const bool busy = nbc_in_flight > 0;

    nbc_unlock();
    return busy;
}

bool NBC_Layer_pending(NBC_Handle handle)
{
    nbc_lock();

    const nbc_op *op = nbc_op_of(handle);
    const bool pending = op && (op->state == NBC_OP_WAITING || op->state == NBC_OP_RUNNING);

    nbc_unlock();
    return pending;
}

void NBC_Layer_pause(nbc_backoff *backoff)
{
    nbc_enter();
    nbc_wait_step(backoff, NBC_NO_CALLBACKS);
    nbc_leave();
}
