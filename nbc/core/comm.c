#include "nbc/core/comm.h"

#include "nbc/core/engine.h"
#include "nbc/core/recall.h"
#include "sched/shm/node.h"

#include <stdlib.h>
#include <utlist.h>

nbc_comm *nbc_all_comms, *nbc_recent_comm;

static int keyval = MPI_KEYVAL_INVALID;
static _Atomic(nbc_comm *) freed; /* a stack that MPI's callback pushes onto without the lock */

/* MPICH calls this when the last reference goes, which may be inside our own MPI_Test. */
static int on_free(MPI_Comm user, int key, void *value, void *extra)
{
    nbc_comm *comm = value;

    (void)user, (void)extra;
    if (key != keyval || !comm) /* the state went at MPI_Finalize, or never was */
        return MPI_SUCCESS;
    comm->next_freed = atomic_load(&freed);
    while (!atomic_compare_exchange_weak(&freed, &comm->next_freed, comm))
        continue;
    nbc_request_chores();
    return MPI_SUCCESS;
}

void nbc_comms_note_freed(void)
{
    nbc_recent_comm = NULL;
    for (nbc_comm *comm = atomic_exchange(&freed, NULL), *next; comm; comm = next) {
        next = comm->next_freed;
        comm->user = MPI_COMM_NULL;
        nbc_comm_release(comm);
    }
}

void nbc_comm_read_name(nbc_comm *comm)
{
    int length;

    if (comm->user != MPI_COMM_NULL)
        PMPI_Comm_get_name(comm->user, comm->name, &length);
}

static int create(MPI_Comm user, nbc_comm **created)
{
    nbc_comm *comm = malloc(sizeof *comm);
    int inter = 0, error;

    if (!comm)
        return nbc_error_from_fault(NBC_FAULT_MEMORY, "comm");
    *comm = (nbc_comm){.references = 1,
                       .route.comm = MPI_COMM_NULL,
                       .options = nbc_default_options(),
                       .user = user,
                       .info = MPI_INFO_NULL};
    if ((error = PMPI_Comm_rank(user, &comm->rank)) ||
        (error = PMPI_Comm_size(user, &comm->size)) ||
        (error = PMPI_Comm_test_inter(user, &inter)) ||
        (inter && (error = PMPI_Comm_remote_size(user, &comm->remote_size))) ||
        (error = PMPI_Comm_set_attr(user, keyval, comm))) {
        free(comm);
        return nbc_error_from_mpi(error, "a query about comm");
    }
    nbc_comm_read_name(comm);
    DL_APPEND(nbc_all_comms, comm);
    *created = comm;
    return NBC_OK;
}

int nbc_comm_find(MPI_Comm user, nbc_comm **comm)
{
    int result = nbc_require_mpi(), error = MPI_SUCCESS, found = 0;

    if (result)
        return result;
    if (user == MPI_COMM_NULL)
        return nbc_error(NBC_INVALID_PARAM, "comm is MPI_COMM_NULL");
    if (keyval == MPI_KEYVAL_INVALID)
        error = PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &keyval, NULL);
    if (error || (error = PMPI_Comm_get_attr(user, keyval, comm, &found)))
        return nbc_error_from_mpi(error, "MPI_Comm_get_attr on comm");
    if (found && !*comm)
        return nbc_error(NBC_OOR, "comm is unusable, because its first call failed");
    result = found ? NBC_OK : create(user, comm);
    if (result == NBC_OK)
        nbc_recent_comm = *comm;
    else /* the call has lost its place in the order, so no later one may take it */
        PMPI_Comm_set_attr(user, keyval, NULL);
    return result;
}

void nbc_comm_retire(nbc_comm *comm)
{
    if (comm->route.links)
        nbc_endpoint_forget(&nbc_node, comm->route.context);
    nbc_recall_forget(comm);
    DL_DELETE(nbc_all_comms, comm);
    LL_PREPEND(nbc_engine.retired, comm);
}

void nbc_comms_free(nbc_comm *retired)
{
    for (nbc_comm *comm = retired, *next; comm; comm = next) {
        /* A peer's message for a failed call may come at any time, so none can be cleared away. */
        const bool unsafe_to_free = NBC_FREE_MINDS_STRAYS && (comm->failed_calls || comm->failure);

        next = comm->next;
        if (comm->route.comm != MPI_COMM_NULL && !unsafe_to_free)
            PMPI_Comm_free(&comm->route.comm);
        if (comm->info != MPI_INFO_NULL)
            PMPI_Info_free(&comm->info);
        free(comm->route.links);
        free(comm->placement);
        free(comm->topology);
        free(comm);
    }
}

void nbc_comms_release(void)
{
    nbc_recent_comm = NULL;
    while (nbc_all_comms)
        nbc_comm_retire(nbc_all_comms);
    if (keyval != MPI_KEYVAL_INVALID)
        PMPI_Comm_free_keyval(&keyval);
}
