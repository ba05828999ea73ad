/* For an MPI call whose error the program's handler must not see. */
#ifndef NBC_SCHED_ERRHANDLER_H
#define NBC_SCHED_ERRHANDLER_H

#include "sched/pmpi.h"

/* Makes errors on `comm` return, and yields the handler to restore. Accepts MPI_COMM_NULL. */
static inline MPI_Errhandler nbc_errhandler_suspend(MPI_Comm comm)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;

    if (comm == MPI_COMM_NULL || PMPI_Comm_get_errhandler(comm, &handler))
        return MPI_ERRHANDLER_NULL;
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return handler;
}

static inline void nbc_errhandler_restore(MPI_Comm comm, MPI_Errhandler handler)
{
    if (handler == MPI_ERRHANDLER_NULL)
        return;
    PMPI_Comm_set_errhandler(comm, handler);
    PMPI_Errhandler_free(&handler);
}

#endif
