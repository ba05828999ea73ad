/* Waits and tests. MPI passes over our requests, as it takes them to be inactive; so each call lets
 * MPI see to its own, and adds ours. */
#include "nbc/mpi/layer.h"

#include "sched/mpi_traits.h"

static inline token *active_token(MPI_Request request)
{
    token *t = token_of(request);

    return t && t->active ? t : NULL;
}

static inline bool concerns_us(void)
{
    return layer_on && (tokens_in_use() || NBC_Layer_busy());
}

/* Waits for the operation, and retires its request. */
static inline int complete(token *t, MPI_Request *request, MPI_Status *status)
{
    MPI_Comm comm = t->comm;
    const int result = PNBC_Wait(&t->handle, status);

    t->active = false;
    if (!t->persistent) {
        *request = MPI_REQUEST_NULL;
        token_return(t);
    }

    const int error = result ? layer_raise(comm, result) : MPI_SUCCESS;

    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = error;
    return error;
}

static MPI_Status *status_at(MPI_Status *statuses, int index)
{
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

/* When one of ours fails, every status must say how its request fared. */
static int fail_in_status(int error, MPI_Status *statuses, int count, int failed)
{
    for (int i = 0; error == MPI_SUCCESS && statuses != MPI_STATUSES_IGNORE && i < count; i++)
        statuses[i].MPI_ERROR = i == failed ? statuses[i].MPI_ERROR : MPI_SUCCESS;
    return MPI_ERR_IN_STATUS;
}

/* `error` is what MPI made of its own requests. */
static int complete_all(int error, int count, MPI_Request requests[], MPI_Status *statuses)
{
    for (int i = 0; i < count; i++) {
        token *t = active_token(requests[i]);

        if (t && complete(t, &requests[i], status_at(statuses, i)))
            error = fail_in_status(error, statuses, count, i);
    }
    return error;
}

/* The first of ours from `first` on that has finished, or `count`. */
static int find_finished(int first, int count, const MPI_Request requests[], bool *any_pending)
{
    for (int i = first; i < count; i++) {
        const token *t = active_token(requests[i]);

        if (t && !NBC_Layer_pending(t->handle))
            return i;
        *any_pending |= t != NULL;
    }
    return count;
}

/* ---- One request ---- */

/* `request` must be null before the call that makes it: once a program's error handler has run,
 * MPICH 5 reports success. */
int layer_wait(int error, MPI_Request *request, MPI_Status *status)
{
    nbc_backoff backoff = {0};

    for (int done = 0; !error && layer_busy(); NBC_Layer_pause(&backoff))
        if ((error = PMPI_Test(request, &done, status)) || done)
            return error;
    return error ? error : PMPI_Wait(request, status);
}

NBC_PUBLIC int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    token *t = request ? active_token(*request) : NULL;

    return t ? complete(t, request, status) : layer_wait(MPI_SUCCESS, request, status);
}

NBC_PUBLIC int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    token *t = request && flag ? active_token(*request) : NULL;

    layer_advance();
    if (!t)
        return PMPI_Test(request, flag, status);
    *flag = !NBC_Layer_pending(t->handle);
    return *flag ? complete(t, request, status) : MPI_SUCCESS;
}

NBC_PUBLIC int MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    const token *t = active_token(request);

    layer_advance();

    const int error = PMPI_Request_get_status(request, flag, status);

    if (t && error == MPI_SUCCESS)
        *flag = !NBC_Layer_pending(t->handle);
    return error;
}

NBC_PUBLIC int MPI_Start(MPI_Request *request)
{
    token *t = request ? token_of(*request) : NULL;

    if (!t)
        return PMPI_Start(request);

    const int result = PNBC_Start(&t->handle);

    t->active |= result == NBC_OK;
    return layer_raise(t->comm, result);
}

NBC_PUBLIC int MPI_Startall(int count, MPI_Request requests[])
{
    int error = MPI_SUCCESS;

    if (!tokens_in_use() || !requests)
        return PMPI_Startall(count, requests);
    for (int i = 0; i < count && !error; i++)
        error = MPI_Start(&requests[i]);
    return error;
}

static int refuse(const token *t, const char *call)
{
    return layer_raise(t->comm,
                       NBC_Set_error(NBC_INVALID_PARAM, call,
                                     "handle is a collective's, for which MPI forbids this"));
}

NBC_PUBLIC int MPI_Request_free(MPI_Request *request)
{
    token *t = request ? token_of(*request) : NULL;

    if (!t)
        return PMPI_Request_free(request);
    if (t->active)
        return refuse(t, "MPI_Request_free");
    PNBC_Request_free(&t->handle);
    token_return(t);
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

NBC_PUBLIC int MPI_Cancel(MPI_Request *request)
{
    const token *t = request ? token_of(*request) : NULL;

    return t ? refuse(t, "MPI_Cancel") : PMPI_Cancel(request);
}

#ifdef OPEN_MPI
/* Open MPI's Fortran bindings pass the wrappers by, so an operation ends before they get its
 * request. */
NBC_PUBLIC MPI_Fint MPI_Request_c2f(MPI_Request request)
{
    const token *t = active_token(request);

    for (nbc_backoff backoff = {0}; t && NBC_Layer_pending(t->handle);)
        NBC_Layer_pause(&backoff);
    return PMPI_Request_c2f(request);
}
#endif

/* ---- Arrays ---- */

static bool ours_have_finished(int count, const MPI_Request requests[])
{
    for (int i = 0; i < count; i++) {
        const token *t = active_token(requests[i]);

        if (t && NBC_Layer_pending(t->handle))
            return false;
    }
    return true;
}

static int test_all(int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
    if (!ours_have_finished(count, requests)) {
        *flag = 0;
        return MPI_SUCCESS;
    }

    const int error = PMPI_Testall(count, requests, flag, statuses);

    return *flag ? complete_all(error, count, requests, statuses) : error;
}

static int test_any(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    bool pending = false;
    const int found = find_finished(0, count, requests, &pending);

    if (found < count) {
        *index = found;
        *flag = 1;
        return complete(token_of(requests[found]), &requests[found], status);
    }

    const int error = PMPI_Testany(count, requests, index, flag, status);

    if (pending && *index == MPI_UNDEFINED)
        *flag = 0;
    return error;
}

/* Returns where in the list of finished requests `index` went. */
static int append(int index, int *ndone, int indices[])
{
    const int at = *ndone == MPI_UNDEFINED ? 0 : *ndone;

    indices[at] = index;
    *ndone = at + 1;
    return at;
}

static int test_some(int count, MPI_Request requests[], int *ndone, int indices[],
                     MPI_Status *statuses)
{
    int error = PMPI_Testsome(count, requests, ndone, indices, statuses);
    bool pending = false;

    for (int i = -1; (i = find_finished(i + 1, count, requests, &pending)) < count;) {
        const int at = append(i, ndone, indices);

        if (complete(token_of(requests[i]), &requests[i], status_at(statuses, at)))
            error = fail_in_status(error, statuses, *ndone, at);
    }
    if (pending && *ndone == MPI_UNDEFINED)
        *ndone = 0;
    return error;
}

NBC_PUBLIC int MPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    layer_advance();
    return (tokens_in_use() ? test_all : PMPI_Testall)(count, requests, flag, statuses);
}

NBC_PUBLIC int MPI_Testany(int count, MPI_Request requests[], int *index, int *flag,
                           MPI_Status *status)
{
    layer_advance();
    return (tokens_in_use() ? test_any : PMPI_Testany)(count, requests, index, flag, status);
}

NBC_PUBLIC int MPI_Testsome(int count, MPI_Request requests[], int *ndone, int indices[],
                            MPI_Status statuses[])
{
    layer_advance();
    return (tokens_in_use() ? test_some : PMPI_Testsome)(count, requests, ndone, indices, statuses);
}

NBC_PUBLIC int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[])
{
    nbc_backoff backoff = {0};
    int error = MPI_SUCCESS, done = 0;

    while (layer_busy() && !(error = PMPI_Testall(count, requests, &done, statuses)) && !done)
        NBC_Layer_pause(&backoff);
    if (!error && !done)
        error = PMPI_Waitall(count, requests, statuses);
    return tokens_in_use() && requests ? complete_all(error, count, requests, statuses) : error;
}

NBC_PUBLIC int MPI_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    nbc_backoff backoff = {0};
    int error, done = 0;

    if (!concerns_us())
        return PMPI_Waitany(count, requests, index, status);
    while (!(error = test_any(count, requests, index, &done, status)) && !done)
        NBC_Layer_pause(&backoff);
    return error;
}

NBC_PUBLIC int MPI_Waitsome(int count, MPI_Request requests[], int *ndone, int indices[],
                            MPI_Status statuses[])
{
    nbc_backoff backoff = {0};
    int error;

    if (!concerns_us())
        return PMPI_Waitsome(count, requests, ndone, indices, statuses);
    while (!(error = test_some(count, requests, ndone, indices, statuses)) && *ndone == 0)
        NBC_Layer_pause(&backoff);
    return error;
}

/* ---- Arrays that are only looked at ---- */

#if NBC_MPI_AT_LEAST(4, 1)
NBC_PUBLIC int MPI_Request_get_status_all(int count, const MPI_Request requests[], int *flag,
                                          MPI_Status *statuses)
{
    layer_advance();

    const int error = PMPI_Request_get_status_all(count, requests, flag, statuses);

    if (error == MPI_SUCCESS && !ours_have_finished(count, requests))
        *flag = 0;
    return error;
}

NBC_PUBLIC int MPI_Request_get_status_any(int count, const MPI_Request requests[], int *index,
                                          int *flag, MPI_Status *status)
{
    bool pending = false;

    layer_advance();

    const int error = PMPI_Request_get_status_any(count, requests, index, flag, status);

    if (error || (*flag && *index != MPI_UNDEFINED))
        return error;

    const int found = find_finished(0, count, requests, &pending);

    *flag &= !pending;
    *index = found < count ? found : MPI_UNDEFINED;
    return found < count ? PMPI_Request_get_status(requests[found], flag, status) : MPI_SUCCESS;
}

NBC_PUBLIC int MPI_Request_get_status_some(int count, const MPI_Request requests[], int *ndone,
                                           int indices[], MPI_Status *statuses)
{
    bool pending = false;

    layer_advance();

    int error = PMPI_Request_get_status_some(count, requests, ndone, indices, statuses);

    for (int i = -1; !error && (i = find_finished(i + 1, count, requests, &pending)) < count;) {
        const int at = append(i, ndone, indices);

        error = PMPI_Request_get_status(requests[i], &(int){0}, status_at(statuses, at));
    }
    if (pending && *ndone == MPI_UNDEFINED)
        *ndone = 0;
    return error;
}
#endif
