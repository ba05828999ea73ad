#include "nbc/core/comm.h"

#include "nbc/core/context.h"
#include "nbc/core/engine.h"
#include "nbc/core/recall.h"
#include "sched/exec/credit.h"
#include "sched/shm/node.h"

#include <stdlib.h>
#include <utlist.h>

#undef HASH_FUNCTION
#define HASH_FUNCTION(key, bytes, hash) \
    ((hash) = (unsigned)nbc_hash_bits((uintptr_t) * (const MPI_Comm *)(key), 32))

nbc_comm *nbc_all_comms, *nbc_recent_comm, *nbc_world;
int nbc_channels;

static int keyval = MPI_KEYVAL_INVALID;
static _Atomic(nbc_comm *) freed; /* a stack that MPI's callback pushes onto without the lock */
static _Thread_local nbc_comm *offered;
static nbc_comm *registered;

/* ---- Communicators that are being freed ----
 *
 * The program's delete callbacks may come after ours and still call collectives. No attribute can
 * be read or set by then, so the name says so, and each such call gets a state of its own. */

static const char being_freed[] = " (being freed)";
static nbc_comm *transient;
static atomic_bool self_is_being_freed; /* Open MPI 5 has no room for a longer name of it */

static void mark_as_being_freed(MPI_Comm user)
{
    char name[MPI_MAX_OBJECT_NAME + sizeof being_freed] = "";
    int length = 0;

    if (user == MPI_COMM_SELF) {
        self_is_being_freed = true;
        return;
    }
    PMPI_Comm_get_name(user, name, &length);
    memcpy(name + nbc_min(length, MPI_MAX_OBJECT_NAME - sizeof being_freed), being_freed,
           sizeof being_freed);
    PMPI_Comm_set_name(user, name);
}

static bool is_being_freed(MPI_Comm user)
{
    char name[MPI_MAX_OBJECT_NAME] = "";
    int length = 0;

    if (user == MPI_COMM_SELF)
        return self_is_being_freed;
    PMPI_Comm_get_name(user, name, &length);
    return length >= (int)strlen(being_freed) &&
           strcmp(name + length - strlen(being_freed), being_freed) == 0;
}

/* ---- MPI's callbacks, which may hold a lock of MPI's and so never wait for ours ---- */

static int on_copy(MPI_Comm parent, int key, void *extra, void *value, void *copy, int *copied)
{
    (void)key, (void)extra, (void)value;
    *copied = offered && offered->user == parent;
    if (*copied) {
        *(void **)copy = offered;
        offered = NULL;
    }
    return MPI_SUCCESS;
}

/* MPICH calls this when the last reference goes, which may be inside our own MPI_Test. */
static int on_free(MPI_Comm user, int key, void *value, void *extra)
{
    nbc_comm *comm = value;

    (void)extra;
    if (key != keyval || !comm) /* the state went at MPI_Finalize, or never was */
        return MPI_SUCCESS;
    if (!comm->registered && user != MPI_COMM_WORLD) /* a registered one's attribute goes last */
        mark_as_being_freed(user);
    comm->next_freed = atomic_load(&freed);
    while (!atomic_compare_exchange_weak(&freed, &comm->next_freed, comm))
        continue;
    nbc_request_chores();
    return MPI_SUCCESS;
}

/* ---- Finding a state ---- */

static void detach(nbc_comm *comm)
{
    if (comm->hh.tbl)
        HASH_DELETE(hh, registered, comm);
    comm->hh.tbl = NULL;
    comm->user = MPI_COMM_NULL;
}

void nbc_comms_note_freed(void)
{
    nbc_recent_comm = NULL;
    for (nbc_comm *comm = atomic_exchange(&freed, NULL), *next; comm; comm = next) {
        next = comm->next_freed;
        detach(comm);
        nbc_comm_release(comm);
    }
}

void nbc_comm_read_name(nbc_comm *comm)
{
    int length;

    if (comm->user != MPI_COMM_NULL && comm != transient && !nbc_banned.handles)
        PMPI_Comm_get_name(comm->user, comm->name, &length);
}

nbc_comm *nbc_comm_new(void)
{
    nbc_comm *comm = malloc(sizeof *comm);

    if (!comm)
        return NULL;
    *comm = (nbc_comm){.references = 1,
                       .options = nbc_default_options(),
                       .user = MPI_COMM_NULL,
                       .info = MPI_INFO_NULL};
    DL_APPEND(nbc_all_comms, comm);
    return comm;
}

int nbc_comm_attach(nbc_comm *comm, MPI_Comm user)
{
    return PMPI_Comm_set_attr(user, keyval, comm);
}

nbc_comm *nbc_comm_offer(nbc_comm *comm)
{
    nbc_comm *last = offered;

    offered = comm;
    return last;
}

bool nbc_comm_register(nbc_comm *comm)
{
    comm->registered = true;
    HASH_ADD(hh, registered, user, sizeof(MPI_Comm), comm);
    return comm->hh.tbl;
}

nbc_comm *nbc_comm_registered(MPI_Comm user)
{
    nbc_comm *comm;

    HASH_FIND(hh, registered, &user, sizeof(MPI_Comm), comm);
    return comm;
}

static int describe(nbc_comm *comm)
{
    int size = 0, inter = 0, error;

    if ((error = PMPI_Comm_rank(comm->user, &comm->rank)) ||
        (error = PMPI_Comm_size(comm->user, &size)) ||
        (error = PMPI_Comm_test_inter(comm->user, &inter)) ||
        (inter && (error = PMPI_Comm_remote_size(comm->user, &comm->remote_size))))
        return error;
    comm->size = size;
    nbc_comm_read_name(comm);
    return MPI_SUCCESS;
}

static int create(MPI_Comm user, bool attaches, nbc_comm **created)
{
    nbc_comm *comm = nbc_comm_new();
    int error;

    if (!comm)
        return nbc_error_from_fault(NBC_FAULT_MEMORY, "comm");
    comm->user = user;
    if ((error = describe(comm)) || (attaches && (error = nbc_comm_attach(comm, user)))) {
        nbc_comm_release(comm);
        return nbc_error_from_mpi(error, "a query about comm");
    }
    comm->is_like_world = user == MPI_COMM_WORLD;
    nbc_world = comm->is_like_world ? comm : nbc_world;
    *created = comm;
    return NBC_OK;
}

static int create_transient(MPI_Comm user, nbc_comm **comm)
{
    nbc_comm *last = transient;
    const int result = create(user, false, comm);

    if (result)
        return result;
    transient = *comm;
    if (last) {
        detach(last);
        nbc_comm_release(last);
    }
    return NBC_OK;
}

static int find_by_attribute(MPI_Comm user, nbc_comm **comm)
{
    int error = MPI_SUCCESS, found = 0;

    if (keyval == MPI_KEYVAL_INVALID)
        error = PMPI_Comm_create_keyval(on_copy, on_free, &keyval, NULL);
    if (error || (error = PMPI_Comm_get_attr(user, keyval, comm, &found)))
        return nbc_error_from_mpi(error, "MPI_Comm_get_attr on comm");
    if (found && !*comm)
        return nbc_error(NBC_OOR, "comm is unusable, because its first call failed");

    const int result = found ? NBC_OK : create(user, true, comm);

    if (result) /* the call has lost its place in the order, so no later one may take it */
        PMPI_Comm_set_attr(user, keyval, NULL);
    return result;
}

int nbc_comm_find(MPI_Comm user, nbc_comm **comm)
{
    int result = nbc_require_mpi_for(user), error;

    if (result)
        return result;
    if (user == MPI_COMM_NULL)
        return nbc_error(NBC_INVALID_PARAM, "comm is MPI_COMM_NULL");
    if ((*comm = nbc_comm_registered(user))) {
        if (!(*comm)->size && (error = describe(*comm)))
            result = nbc_error_from_mpi(error, "a query about comm");
    } else if (is_being_freed(user)) {
        return create_transient(user, comm);
    } else {
        result = find_by_attribute(user, comm);
    }
    if (result == NBC_OK)
        nbc_recent_comm = *comm;
    return result;
}

/* ---- The end of a state ---- */

static void release_route(nbc_comm *comm)
{
    nbc_route *route = &comm->route;

    if (route->links) {
        nbc_endpoint_forget(&nbc_node, route->context);
        nbc_endpoint_forget(&nbc_loopback, route->context);
    }
    if (!route->channel)
        return;
    nbc_credits_release(route, nbc_comm_peers(comm));
    /* A peer's message for a failed call may come at any time, so none can be cleared away. */
    route->channel->has_strays |= comm->failed_calls || comm->failure;
    if (--route->channel->references == 0) {
        nbc_channel_close(route->channel);
        nbc_channels--;
        return;
    }
    if (comm->failed_calls)
        nbc_channel_forget(route->channel, route->context);
    route->channel = NULL;
}

static void free_keyval(void)
{
    if (keyval != MPI_KEYVAL_INVALID)
        PMPI_Comm_free_keyval(&keyval);
}

void nbc_comm_retire(nbc_comm *comm)
{
    detach(comm);
    release_route(comm);
    nbc_recall_forget(comm);
    nbc_world = comm == nbc_world ? NULL : nbc_world;
    DL_DELETE(nbc_all_comms, comm);
    LL_PREPEND(nbc_engine.retired, comm);
    if (nbc_engine.sessions && !nbc_all_comms) { /* the last session may end next, unseen */
        free_keyval();
        nbc_release_mpi_objects();
    }
}

void nbc_comms_free(nbc_comm *retired)
{
    for (nbc_comm *comm = retired, *next; comm; comm = next) {
        nbc_channel *channel = comm->route.channel;

        next = comm->next;
        if (channel && !(NBC_FREE_MINDS_STRAYS && channel->has_strays))
            PMPI_Comm_free(&channel->comm);
        if (comm->info != MPI_INFO_NULL)
            PMPI_Info_free(&comm->info);
        nbc_lineages_free(comm->lineages);
        free(channel);
        free(comm->route.links);
        free(comm->route.credits);
        free(comm->route.ranks);
        free(comm->cards);
        free(comm->placement);
        free(comm->topology);
        free(comm);
    }
}

void nbc_comms_release(void)
{
    nbc_recent_comm = transient = NULL;
    while (nbc_all_comms)
        nbc_comm_retire(nbc_all_comms);
    free_keyval();
}
