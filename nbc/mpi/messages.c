/* Receives, on an MPI with no progress hook. They are where a program most often waits for a peer
 * that waits for one of our operations, and the layer's thread would be slow to notice. So each
 * advances those until its message is there, and is then made as it was written. */
#include "nbc/mpi/layer.h"

#ifndef OPEN_MPI
/* Returns whether the call is to be made. If not, a probe has already raised the error that it
 * would; once a program's handler has run, MPICH 5 shows that only by leaving the flag alone. */
NBC_OUTLINED static bool await_message(int source, int tag, MPI_Comm comm, int *error)
{
    for (nbc_backoff backoff = {0}; layer_must_advance(); NBC_Layer_pause(&backoff)) {
        int found = -1;

        *error = PMPI_Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE);
        if (*error || found)
            return !*error && found > 0;
    }
    return true;
}

static inline bool is_sound(const void *buffer, MPI_Count count, MPI_Datatype type)
{
    return type != MPI_DATATYPE_NULL && (count == 0 || (count > 0 && buffer));
}

#define RECEIVE(name, count_type)                                                            \
    NBC_PUBLIC int MPI_##name(void *buffer, count_type count, MPI_Datatype type, int source, \
                              int tag, MPI_Comm comm, MPI_Status *status)                    \
    {                                                                                        \
        int error = MPI_SUCCESS;                                                             \
        return !layer_must_advance() || !is_sound(buffer, count, type) ||                    \
                       await_message(source, tag, comm, &error)                              \
                   ? PMPI_##name(buffer, count, type, source, tag, comm, status)             \
                   : error;                                                                  \
    }

RECEIVE(Recv, int)
#if MPI_VERSION >= 4
RECEIVE(Recv_c, MPI_Count)
#endif

NBC_PUBLIC int MPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    int error = MPI_SUCCESS;

    return await_message(source, tag, comm, &error) ? PMPI_Probe(source, tag, comm, status) : error;
}
#endif
