/* The ways in which each family of MPI lets the drop-in layer into its waits. */
#pragma once

#include "sched/mpi/adapter.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Has MPI call `hook` from every wait, or no longer. Returns whether it could. */
static inline bool nbc_mpi_set_hook(int (*hook)(void), bool installed)
{
    int (*change)(int (*)(void)) = NULL;

    if (NBC_MPI_HAS_HOOK)
        *(void **)&change =
            dlsym(RTLD_DEFAULT, installed ? "opal_progress_register" : "opal_progress_unregister");
    return change && change(hook) == 0;
}

/* MPI_Grequest_start. An MPI with no hook calls `poll` and `wait` from the calls for the request.
 */
#if NBC_MPI_HAS_HOOK
#define nbc_mpi_grequest_start(query, free, cancel, poll, wait, state, request) \
    ((void)(poll), (void)(wait), PMPI_Grequest_start(query, free, cancel, state, request))
#else
#define nbc_mpi_grequest_start PMPIX_Grequest_start
#endif

/* Whether the user has told MPICH which thread level MPI_Init is to have. */
static inline bool nbc_mpi_level_is_preset(void)
{
    return getenv("MPIR_CVAR_DEFAULT_THREAD_LEVEL") || getenv("MPICH_DEFAULT_THREAD_LEVEL");
}
