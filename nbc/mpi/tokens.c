/* The requests that stand for our operations, and the ops and types that those keep alive. */
#include "nbc/mpi/layer.h"

#define HASH_FUNCTION(key, bytes, hash) ((hash) = hash_of(*(const MPI_Request *)(key)))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

typedef struct entry {
    token token;
    bool in_use;
    bool frees_op, frees_type; /* the program has freed them */
    struct entry *next_spare;
    UT_hash_handle hh;
} entry;

static entry *table, *spare;
static atomic_int in_use;

static unsigned hash_of(MPI_Request request)
{
    return (unsigned)nbc_hash_bits((uintptr_t)request, 32);
}

/* Open MPI gives all requests for MPI_PROC_NULL one handle, so this one is for a real rank. */
NBC_COLD static entry *make_entry(void)
{
    entry *e = calloc(1, sizeof *e);

    if (!e || PMPI_Recv_init(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &e->token.request)) {
        free(e);
        return NULL;
    }
    layer_lock();
    HASH_ADD(hh, table, token.request, sizeof(MPI_Request), e);
    layer_unlock();
    if (e->hh.tbl)
        return e;
    PMPI_Request_free(&e->token.request);
    free(e);
    return NULL;
}

/* Writers hold the lock, so the count need not change atomically. */
static void count_in_use(int change)
{
    atomic_store_explicit(&in_use, atomic_load_explicit(&in_use, memory_order_relaxed) + change,
                          memory_order_relaxed);
}

bool tokens_in_use(void)
{
    return atomic_load_explicit(&in_use, memory_order_relaxed) > 0;
}

int token_issue(NBC_Handle handle, bool persistent, MPI_Comm comm, const nbc_call *call,
                MPI_Request *request)
{
    layer_lock();

    entry *e = spare;

    if (e) {
        spare = e->next_spare;
    } else {
        layer_unlock();
        if (!(e = make_entry())) {
            PNBC_Request_free(&handle);
            return layer_raise(comm,
                               NBC_Set_error(NBC_OOR, "a collective", "no request can be had"));
        }
        layer_lock();
    }
    e->token = (token){e->token.request,
                       handle,
                       persistent,
                       !persistent,
                       comm,
                       call->op,
                       call->op == MPI_OP_NULL ? MPI_DATATYPE_NULL : call->recv.type};
    e->in_use = true;
    count_in_use(1);
    layer_unlock();
    *request = e->token.request;
    return MPI_SUCCESS;
}

token *token_of(MPI_Request request)
{
    entry *e = NULL;

    if (!tokens_in_use())
        return NULL;
    layer_lock();
    HASH_FIND(hh, table, &request, sizeof(MPI_Request), e);
    layer_unlock();
    return e ? &e->token : NULL;
}

/* A free that is put off passes to the next operation that needs the object, until none does. */
void token_return(token *t)
{
    entry *e = NBC_OWNER(t, entry, token);

    layer_lock();

    const entry was = {*t, .frees_op = e->frees_op, .frees_type = e->frees_type};

    e->in_use = e->frees_op = e->frees_type = false;
    LL_PREPEND2(spare, e, next_spare);
    count_in_use(-1);
    layer_unlock();
    if (was.frees_op)
        MPI_Op_free(&(MPI_Op){was.token.op});
    if (was.frees_type)
        MPI_Type_free(&(MPI_Datatype){was.token.type});
}

/* One of the two is NULL. Returns whether an operation has taken the free upon itself. */
static bool put_off(const MPI_Op *op, const MPI_Datatype *type)
{
    bool taken = false;

    layer_lock();
    for (entry *e = tokens_in_use() ? table : NULL; e && !taken; e = e->hh.next) {
        bool *frees = op ? &e->frees_op : &e->frees_type;

        taken = e->in_use && e->token.op != MPI_OP_NULL && !*frees &&
                (op ? e->token.op == *op : e->token.type == *type);
        *frees |= taken;
    }
    layer_unlock();
    return taken;
}

NBC_PUBLIC int MPI_Op_free(MPI_Op *op)
{
    if (!op || !put_off(op, NULL))
        return PMPI_Op_free(op);
    *op = MPI_OP_NULL;
    return MPI_SUCCESS;
}

NBC_PUBLIC int MPI_Type_free(MPI_Datatype *datatype)
{
    if (!datatype || !put_off(NULL, datatype))
        return PMPI_Type_free(datatype);
    *datatype = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

void tokens_forget_comm(MPI_Comm comm)
{
    layer_lock();
    for (entry *e = tokens_in_use() ? table : NULL; e; e = e->hh.next)
        if (e->token.comm == comm)
            e->token.comm = MPI_COMM_WORLD;
    layer_unlock();
}

/* Those still in use may be needed by a callback in MPI_Finalize. */
void tokens_release(void)
{
    while (spare && table) {
        entry *e = spare;

        spare = e->next_spare;
        HASH_DELETE(hh, table, e);
        PMPI_Request_free(&e->token.request);
        free(e);
    }
}
