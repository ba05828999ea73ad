#include "nbc/api/layer.h"

#include "nbc/core/context.h"
#include "nbc/core/engine.h"
#include "nbc/core/launcher.h"
#include "nbc/core/recall.h"
#include "nbc/core/setup.h"
#include "nbc/drive/rescue.h"

static nbc_layer_exceptions handed_back;

/* ---- Start-up ---- */

int64_t NBC_Layer_setting(nbc_setting setting)
{
    nbc_settings_load();
    return nbc_settings[setting];
}

bool NBC_Layer_is_first_rank(void)
{
    return nbc_job_rank(0) == 0;
}

bool NBC_Layer_raise_level(void)
{
    nbc_settings_load();
    nbc_engine.level_raised = !nbc_job_should_share_memory();
    return nbc_engine.level_raised;
}

static int enrol(nbc_comm *comm)
{
    return nbc_comm_register(comm) ? NBC_OK
                                   : nbc_error_from_fault(NBC_FAULT_MEMORY, "a new communicator");
}

int NBC_Layer_start(MPI_Comm copy)
{
    nbc_comm *world, *self;
    int result;

    nbc_enter();
    if (!(result = nbc_comm_of(MPI_COMM_WORLD, &world)) &&
        !(result = nbc_setup_world(world, copy)) && !(result = enrol(world)) &&
        !(result = nbc_comm_of(MPI_COMM_SELF, &self)) &&
        !(result = nbc_context_derive(world, 0, &self->route.context)))
        result = enrol(self);
    nbc_leave();
    return result;
}

nbc_layer_reach NBC_Layer_start_thread(bool hooked)
{
    int level = MPI_THREAD_SINGLE;

    PMPI_Query_thread(&level);
    nbc_engine.level_raised &= level == MPI_THREAD_MULTIPLE;
    if (!nbc_rescue_start(hooked) && !hooked)
        return NBC_REACHES_NOTHING;
    return hooked || level == MPI_THREAD_MULTIPLE ? NBC_REACHES_ALL : NBC_REACHES_SHARED_MEMORY;
}

void NBC_Layer_set_exceptions(const nbc_layer_exceptions *exceptions)
{
    handed_back = *exceptions;
    for (int form = 0; form < NBC_FORMS; form++)
        handed_back.collectives[form] |= (uint64_t)nbc_settings[NBC_SET_LEAVE_TO_MPI];
}

/* ---- Communicators ---- */

/* Yields NULL if the parent is not registered, or if no state is `wanted`. */
static int derive(MPI_Comm parent, uint64_t key, bool wanted, nbc_comm **child)
{
    nbc_comm *state = nbc_comm_registered(parent);
    uint64_t context = 0;
    const int result = state ? nbc_context_derive(state, key, &context) : NBC_OK;

    *child = NULL;
    if (result || !state || !wanted)
        return result;
    if (!(*child = nbc_comm_new()))
        return nbc_error_from_fault(NBC_FAULT_MEMORY, "a new communicator");
    (*child)->route.context = context;
    (*child)->registered = true;
    return NBC_OK;
}

int NBC_Layer_register(MPI_Comm parent, uint64_t key, MPI_Comm made)
{
    nbc_comm *child;

    nbc_enter();

    int result = derive(parent, key, made != MPI_COMM_NULL, &child);
    const int error = child ? nbc_comm_attach(child, made) : MPI_SUCCESS;

    if (error) {
        nbc_comm_release(child);
        result = nbc_error_from_mpi(error, "MPI_Comm_set_attr");
    } else if (child) {
        child->user = made;
        result = enrol(child);
    }
    nbc_leave();
    return result;
}

int NBC_Layer_begin_duplication(MPI_Comm parent, nbc_layer_duplication *duplication)
{
    nbc_enter();

    const int result = derive(parent, 0, true, &duplication->state);

    if (duplication->state) {
        duplication->state->user = parent;
        duplication->state->is_like_world = nbc_comm_registered(parent)->is_like_world;
    }
    if (result == NBC_OK)
        duplication->outer = nbc_comm_offer(duplication->state);
    nbc_leave();
    return result;
}

/* If a duplication fails after it has taken the state, MPI deletes that as any attribute. */
int NBC_Layer_end_duplication(const nbc_layer_duplication *duplication, MPI_Comm made)
{
    nbc_comm *untaken = nbc_comm_offer(duplication->outer);
    int result = NBC_OK;

    nbc_enter();
    if (untaken) {
        nbc_comm_release(untaken);
    } else if (duplication->state && made != MPI_COMM_NULL) {
        duplication->state->user = made;
        result = enrol(duplication->state);
    }
    nbc_leave();
    return result;
}

bool NBC_Layer_is_registered(MPI_Comm comm)
{
    nbc_enter();

    const bool registered = nbc_comm_registered(comm);

    nbc_leave();
    return registered;
}

/* ---- Operations ---- */

/* MPI has a communicator for each group of an intercommunicator, and so better algorithms there. */
NBC_OUTLINED static nbc_comm *find_served(MPI_Comm user)
{
    nbc_comm *comm = nbc_comm_registered(user);

    if (!comm || nbc_comm_find(user, &comm) || comm->remote_size)
        return NULL;
    if (comm->phase == NBC_UNUSED)
        nbc_setup_begin(comm);
    return comm;
}

static inline bool has_user_op(const nbc_call *call)
{
    return call->op != MPI_OP_NULL && nbc_operator_of(call->op) == NBC_NOPERATORS;
}

static inline nbc_comm *served(MPI_Comm user, nbc_form form, const nbc_call *call)
{
    nbc_comm *comm = nbc_recent_comm;

    if (handed_back.collectives[form] >> call->collective & 1 ||
        (form != NBC_BLOCKING && handed_back.user_ops && has_user_op(call)))
        return NULL;
    if (!comm || comm->user != user || !comm->registered || comm->remote_size ||
        comm->phase == NBC_UNUSED)
        comm = find_served(user);
    return comm && form != NBC_BLOCKING && handed_back.unless_shared_memory && !comm->shared_memory
               ? NULL
               : comm;
}

/* All ranks of a reduction pass the same op and type, so all refuse alike a pair that only MPI
 * knows. */
static inline int launch(const char *name, MPI_Comm user, nbc_form form, const nbc_call *call,
                         NBC_Handle *handle)
{
    nbc_comm *comm = served(user, form, call);
    int result =
        !comm ? NBC_NOT_IMPLEMENTED
              : nbc_op_launch(name, comm, form,
                              form == NBC_PERSISTENT ? nbc_describe_call : nbc_recall_or_describe,
                              call, handle);

    if ((result == NBC_OP_NOT_SUPPORTED || result == NBC_DATATYPE_NOT_SUPPORTED) &&
        nbc_collectives[call->collective]->reduces) {
        comm->failed_calls--;
        result = NBC_NOT_IMPLEMENTED;
    }
    ++*(result == NBC_NOT_IMPLEMENTED ? &nbc_engine.handed_back : &nbc_engine.served);
    return result == NBC_NOT_IMPLEMENTED ? result : nbc_return(name, result);
}

static inline bool is_pending(const nbc_op *op)
{
    return op && (op->state == NBC_OP_WAITING || op->state == NBC_OP_RUNNING);
}

/* A rank that never has to wait owes MPI a turn all the same. */
static inline int wait_and_leave(nbc_op *op)
{
    const bool waits = is_pending(op);

    for (nbc_backoff backoff = {.for_mpi = true}; is_pending(op);)
        nbc_wait_step(&backoff, NBC_FROM_CALLER);

    const int result = nbc_op_collect(op);

    if (!waits && nbc_has_work(NBC_FROM_CALLER))
        nbc_pass(NBC_FROM_CALLER);
    nbc_leave();
    if (!waits)
        nbc_advance_mpi();
    return result;
}

NBC_FLATTENED int NBC_Layer_run(const char *name, MPI_Comm comm, const nbc_call *call)
{
    NBC_Handle handle = NBC_REQUEST_NULL;

    nbc_enter();

    const int result = launch(name, comm, NBC_BLOCKING, call, &handle);

    if (result == NBC_OK)
        return wait_and_leave(nbc_op_of(handle));
    nbc_leave();
    return result;
}

NBC_FLATTENED int NBC_Layer_launch(const char *name, MPI_Comm comm, nbc_form form,
                                   const nbc_call *call, NBC_Handle *handle, bool *user_op)
{
    nbc_enter();

    const int result = launch(name, comm, form, call, handle);

    nbc_leave();
    *user_op = has_user_op(call);
    return result;
}

NBC_FLATTENED int NBC_Layer_wait(NBC_Handle handle)
{
    nbc_enter();
    return wait_and_leave(nbc_op_of(handle));
}

int NBC_Layer_collect(NBC_Handle handle)
{
    nbc_enter();

    const int result = nbc_op_collect(nbc_op_of(handle));

    nbc_leave();
    return result;
}

bool NBC_Layer_pending(NBC_Handle handle)
{
    nbc_lock();

    const bool pending = is_pending(nbc_op_of(handle));

    nbc_unlock();
    return pending;
}

bool NBC_Layer_busy(void)
{
    return nbc_busy();
}

void NBC_Layer_poll(void)
{
    nbc_enter();
    if (nbc_poll(NBC_FROM_CALLER))
        nbc_give_mpi_a_turn();
    nbc_leave();
}

void NBC_Layer_pause(nbc_backoff *backoff)
{
    backoff->for_mpi = true;
    nbc_enter();
    nbc_wait_step(backoff, NBC_NO_CALLBACKS);
    nbc_leave();
}

/* A user's op that calls MPI could bring us back here, with the lock free. */
bool NBC_Layer_advance(void)
{
    static _Thread_local bool advancing;

    if (advancing || nbc_advancing_mpi || !nbc_try_lock())
        return false;
    advancing = true;
    nbc_passes++;
    nbc_background_pass();
    advancing = false;
    nbc_unlock();
    return true;
}
