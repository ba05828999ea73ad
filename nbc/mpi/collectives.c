/* The collectives, from their one description. */
#include "nbc/mpi/layer.h"

#include "sched/mpi_traits.h"

#include <nbc_calls.h>

static inline int launch(const char *name, MPI_Comm comm, bool persistent, const nbc_call *call,
                         NBC_Handle *handle)
{
    return layer_on ? NBC_Layer_launch(name, comm, persistent, call, handle) : NBC_NOT_IMPLEMENTED;
}

static inline int hand_out(int result, NBC_Handle handle, bool persistent, MPI_Comm comm,
                           const nbc_call *call, MPI_Request *request)
{
    *request = MPI_REQUEST_NULL;
    return result ? layer_raise(comm, result)
                  : token_issue(handle, persistent, comm, call, request);
}

static inline int finish(int result, NBC_Handle handle, MPI_Comm comm)
{
    result = result ? result : PNBC_Wait(&handle, MPI_STATUS_IGNORE);
    return result ? layer_raise(comm, result) : MPI_SUCCESS;
}

#define PASS(kind, name, field) name,

/* Declares `call`, `handle` and `result`. */
#define LAUNCH(entry, name, FIELD, persistent, info) \
    nbc_call call;                                   \
    NBC_Handle handle = NBC_REQUEST_NULL;            \
    nbc_call_init(&call, NBC_ID_##name, info);       \
    NBC_ARGS_##name(FIELD);                          \
    const int result = launch(#entry, comm, persistent, &call, &handle)

/* A blocking call that is handed back must keep our operations going. Blocking and nonblocking
 * calls do not match, so all ranks use the latter, whether they have any or not. */
#define BLOCKING(entry, nonblocking, name, PARAMETER, FIELD)                                 \
    NBC_PUBLIC int entry(NBC_ARGS_##name(PARAMETER) MPI_Comm comm)                           \
    {                                                                                        \
        MPI_Request request = MPI_REQUEST_NULL;                                              \
        LAUNCH(entry, name, FIELD, false, MPI_INFO_NULL);                                    \
        return result != NBC_NOT_IMPLEMENTED ? finish(result, handle, comm)                  \
               : layer_on ? layer_wait(P##nonblocking(NBC_ARGS_##name(PASS) comm, &request), \
                                       &request, MPI_STATUS_IGNORE)                          \
                          : P##entry(NBC_ARGS_##name(PASS) comm);                            \
    }

#define NONBLOCKING(entry, name, PARAMETER, FIELD)                                       \
    NBC_PUBLIC int entry(NBC_ARGS_##name(PARAMETER) MPI_Comm comm, MPI_Request *request) \
    {                                                                                    \
        LAUNCH(entry, name, FIELD, false, MPI_INFO_NULL);                                \
        return result != NBC_NOT_IMPLEMENTED                                             \
                   ? hand_out(result, handle, false, comm, &call, request)               \
                   : P##entry(NBC_ARGS_##name(PASS) comm, request);                      \
    }

#define PERSISTENT(entry, name, PARAMETER, FIELD)                                 \
    NBC_PUBLIC int entry(NBC_ARGS_##name(PARAMETER) MPI_Comm comm, MPI_Info info, \
                         MPI_Request *request)                                    \
    {                                                                             \
        LAUNCH(entry, name, FIELD, true, info);                                   \
        return result != NBC_NOT_IMPLEMENTED                                      \
                   ? hand_out(result, handle, true, comm, &call, request)         \
                   : P##entry(NBC_ARGS_##name(PASS) comm, info, request);         \
    }

#define TWO_FORMS(name, Name)                                             \
    BLOCKING(MPI_##Name, MPI_I##name, name, NBC_C_PARAMETER, NBC_C_FIELD) \
    NONBLOCKING(MPI_I##name, name, NBC_C_PARAMETER, NBC_C_FIELD)

NBC_MPI_CALLS(TWO_FORMS)

#ifdef NBC_MPI_INIT
#define PERSISTENT_AS(entry, name) PERSISTENT(entry, name, NBC_C_PARAMETER, NBC_C_FIELD)
#define PERSISTENT_FORM(name, Name) PERSISTENT_AS(NBC_MPI_INIT(MPI, Name), name)
NBC_MPI_CALLS(PERSISTENT_FORM)
#endif

#if MPI_VERSION >= 4
/* In the large-count forms, these arguments have another type and another field. */
#define WIDE_count , MPI_Count, recv.count
#define WIDE_sendcount , MPI_Count, send.count
#define WIDE_recvcount , MPI_Count, recv.count
#define WIDE_sendcounts , const MPI_Count *, send.wide_counts
#define WIDE_recvcounts , const MPI_Count *, recv.wide_counts
#define WIDE_sdispls , const MPI_Aint *, send.wide_displs
#define WIDE_rdispls , const MPI_Aint *, recv.wide_displs

/* Where WIDE_name is defined, its entries push the usual type and field out of their places. */
#define SECOND(first, second, ...) second
#define THIRD(first, second, third, ...) third
#define PICK(which, ...) which(__VA_ARGS__, )
#define WIDE_PARAMETER(kind, name, field) PICK(SECOND, WIDE_##name, NBC_C_##kind) name,
#define WIDE_FIELD(kind, name, field) call.PICK(THIRD, WIDE_##name, , field) = name;

#define LARGE_FORMS(name, Name)                                                 \
    BLOCKING(MPI_##Name##_c, MPI_I##name##_c, name, WIDE_PARAMETER, WIDE_FIELD) \
    NONBLOCKING(MPI_I##name##_c, name, WIDE_PARAMETER, WIDE_FIELD)              \
    PERSISTENT(MPI_##Name##_init_c, name, WIDE_PARAMETER, WIDE_FIELD)

NBC_COUNTED_CALLS(LARGE_FORMS)
#endif
