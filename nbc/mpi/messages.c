/* Point-to-point calls. While an operation of ours is in flight, a blocking one becomes its
 * nonblocking form and a wait that keeps ours going. Otherwise it goes straight on. */
#include "nbc/mpi/layer.h"

#include <stdlib.h>

#define SEND(name, iname, count_type)                                                             \
    NBC_PUBLIC int MPI_##name(                                                                    \
        PARAMETERS_6(const void *, count_type, MPI_Datatype, int, int, MPI_Comm))                 \
    {                                                                                             \
        MPI_Request request = MPI_REQUEST_NULL;                                                   \
        return layer_busy()                                                                       \
                   ? layer_wait(PMPI_##iname(ARGUMENTS_6, &request), &request, MPI_STATUS_IGNORE) \
                   : PMPI_##name(ARGUMENTS_6);                                                    \
    }

/* MPI_PROC_NULL never blocks, and MPICH gets the status of its nonblocking receive wrong. */
#define RECEIVES(suffix, count_type)                                                            \
    NBC_PUBLIC int MPI_Recv##suffix(                                                            \
        PARAMETERS_6(void *, count_type, MPI_Datatype, int, int, MPI_Comm), MPI_Status *status) \
    {                                                                                           \
        MPI_Request request = MPI_REQUEST_NULL;                                                 \
        return layer_busy() && a4 != MPI_PROC_NULL                                              \
                   ? layer_wait(PMPI_Irecv##suffix(ARGUMENTS_6, &request), &request, status)    \
                   : PMPI_Recv##suffix(ARGUMENTS_6, status);                                    \
    }                                                                                           \
    NBC_PUBLIC int MPI_Mrecv##suffix(                                                           \
        PARAMETERS_4(void *, count_type, MPI_Datatype, MPI_Message *), MPI_Status *status)      \
    {                                                                                           \
        MPI_Request request = MPI_REQUEST_NULL;                                                 \
        return layer_busy()                                                                     \
                   ? layer_wait(PMPI_Imrecv##suffix(ARGUMENTS_4, &request), &request, status)   \
                   : PMPI_Mrecv##suffix(ARGUMENTS_4, status);                                   \
    }

/* The replacing form sends a packed copy. */
#define EXCHANGES(suffix, count_type)                                                              \
    NBC_PUBLIC int MPI_Sendrecv##suffix(PARAMETERS_10(const void *, count_type, MPI_Datatype, int, \
                                                      int, void *, count_type, MPI_Datatype, int,  \
                                                      int),                                        \
                                        MPI_Comm comm, MPI_Status *status)                         \
    {                                                                                              \
        MPI_Request request = MPI_REQUEST_NULL;                                                    \
        if (!layer_busy())                                                                         \
            return PMPI_Sendrecv##suffix(ARGUMENTS_10, comm, status);                              \
        const int send_error = PMPI_Isend##suffix(ARGUMENTS_5, comm, &request);                    \
        const int recv_error =                                                                     \
            send_error ? send_error : MPI_Recv##suffix(a6, a7, a8, a9, a10, comm, status);         \
        const int wait_error = layer_wait(send_error, &request, MPI_STATUS_IGNORE);                \
        return recv_error ? recv_error : wait_error;                                               \
    }                                                                                              \
    NBC_PUBLIC int MPI_Sendrecv_replace##suffix(PARAMETERS_9(                                      \
        void *, count_type, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Status *))             \
    {                                                                                              \
        count_type room = 0, bytes = 0;                                                            \
        void *copy = layer_busy() && !PMPI_Pack_size##suffix(a2, a3, a8, &room)                    \
                         ? malloc((size_t)room + 1)                                                \
                         : NULL;                                                                   \
        if (!copy)                                                                                 \
            return PMPI_Sendrecv_replace##suffix(ARGUMENTS_9);                                     \
        int error = room ? PMPI_Pack##suffix(a1, a2, a3, copy, room, &bytes, a8) : MPI_SUCCESS;    \
        error = error ? error                                                                      \
                      : MPI_Sendrecv##suffix(copy, bytes, MPI_PACKED, a4, a5, a1, a2, a3, a6, a7,  \
                                             a8, a9);                                              \
        free(copy);                                                                                \
        return error;                                                                              \
    }

#define MESSAGES(suffix, count_type)                \
    SEND(Send##suffix, Isend##suffix, count_type)   \
    SEND(Ssend##suffix, Issend##suffix, count_type) \
    SEND(Rsend##suffix, Irsend##suffix, count_type) \
    RECEIVES(suffix, count_type)                    \
    EXCHANGES(suffix, count_type)

MESSAGES(, int)
#if MPI_VERSION >= 4
MESSAGES(_c, MPI_Count)
#endif

/* `test` sets `done`. If we run out of work first, the blocking call takes over. */
#define POLLED(name, test, n, ...)                                                 \
    NBC_PUBLIC int MPI_##name(PARAMETERS_##n(__VA_ARGS__))                         \
    {                                                                              \
        int error = MPI_SUCCESS, done = 0;                                         \
        for (nbc_backoff backoff = {0}; layer_busy() && !(error = test) && !done;) \
            NBC_Layer_pause(&backoff);                                             \
        return error || done ? error : PMPI_##name(ARGUMENTS_##n);                 \
    }

POLLED(Probe, PMPI_Iprobe(a1, a2, a3, &done, a4), 4, int, int, MPI_Comm, MPI_Status *)
POLLED(Mprobe, PMPI_Improbe(a1, a2, a3, &done, a4, a5), 5, int, int, MPI_Comm, MPI_Message *,
       MPI_Status *)
POLLED(Win_wait, PMPI_Win_test(a1, &done), 1, MPI_Win)

/* A program may poll with these, and make no other call. */
AROUND(Iprobe, layer_advance(), NOTHING, 5, int, int, MPI_Comm, int *, MPI_Status *)
AROUND(Improbe, layer_advance(), NOTHING, 6, int, int, MPI_Comm, int *, MPI_Message *, MPI_Status *)
AROUND(Win_test, layer_advance(), NOTHING, 2, MPI_Win, int *)
AROUND(Win_sync, layer_advance(), NOTHING, 1, MPI_Win)
AROUND(Win_flush, layer_advance(), NOTHING, 2, int, MPI_Win)
AROUND(Win_flush_all, layer_advance(), NOTHING, 1, MPI_Win)
AROUND(Win_unlock, layer_advance(), NOTHING, 2, int, MPI_Win)
AROUND(Win_unlock_all, layer_advance(), NOTHING, 1, MPI_Win)
