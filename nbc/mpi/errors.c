#include "nbc/mpi/layer.h"

#include <string.h>

/* A refusal's message begins with the call, and then the argument at fault. */
static int class_of_argument(const char *message)
{
    static const struct {
        const char *part;
        int class;
    } classes[] = {{"root", MPI_ERR_ROOT},  {"count", MPI_ERR_COUNT}, {"type", MPI_ERR_TYPE},
                   {"buf", MPI_ERR_BUFFER}, {"op", MPI_ERR_OP},       {"handle", MPI_ERR_REQUEST}};
    char argument[32] = "";

    sscanf(message, "%*s %31s", argument);
    for (int i = 0; i < NBC_COUNT(classes); i++)
        if (strstr(argument, classes[i].part))
            return classes[i].class;
    return MPI_ERR_ARG;
}

static MPI_Comm owner_of_errors(MPI_Comm comm)
{
    return NBC_Layer_is_registered(comm) ? comm : MPI_COMM_WORLD;
}

int layer_error_class(MPI_Comm comm, int result)
{
    static const int classes[NBC_PEER_FAILED + 1] = {
        [NBC_OOR] = MPI_ERR_NO_MEM,
        [NBC_DATATYPE_NOT_SUPPORTED] = MPI_ERR_TYPE,
        [NBC_INVALID_TOPOLOGY_COMM] = MPI_ERR_TOPOLOGY,
        [NBC_TRUNCATED] = MPI_ERR_TRUNCATE,
        [NBC_MISMATCH] = MPI_ERR_NOT_SAME,
    };
    MPI_Errhandler handler;

    if (PMPI_Comm_get_errhandler(owner_of_errors(comm), &handler) == MPI_SUCCESS) {
        if (handler == MPI_ERRORS_ARE_FATAL)
            fprintf(stderr, "nbc: %s\n", NBC_Last_error());
        PMPI_Errhandler_free(&handler);
    }
    return result == NBC_INVALID_PARAM ? class_of_argument(NBC_Last_error())
           : classes[result]           ? classes[result]
                                       : MPI_ERR_OTHER;
}

int layer_raise_class(MPI_Comm comm, int class)
{
    PMPI_Comm_call_errhandler(owner_of_errors(comm), class);
    return class;
}
