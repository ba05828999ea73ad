/* Where MPIs differ. */
#ifndef NBC_SCHED_MPI_TRAITS_H
#define NBC_SCHED_MPI_TRAITS_H

#include <mpi.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#ifdef MPICH
#define NBC_MPICH_AT_LEAST(version) (MPICH_NUMVERSION >= (version))
#else
#define NBC_MPICH_AT_LEAST(version) 0
#endif

/* MPICH leaves the parent of a pending MPI_Comm_idup usable. Open MPI 4.1 does not: a split then
 * hangs, and an MPI_Iallreduce can return a wrong sum. */
#define NBC_IDUP_IS_SAFE NBC_MPICH_AT_LEAST(0)

/* MPICH deletes a freed communicator's attributes when its last request ends, in whichever call. */
#define NBC_TEST_RUNS_CALLBACKS NBC_MPICH_AT_LEAST(0)

/* From 4.1 on, MPICH aborts or crashes when it frees a communicator with an unreceived message. */
#define NBC_FREE_MINDS_STRAYS NBC_MPICH_AT_LEAST(40100000)

#define NBC_MPI_AT_LEAST(major, minor) (MPI_VERSION * 10 + MPI_SUBVERSION >= (major)*10 + (minor))

/* Open MPI calls a function of ours from every wait, and its Fortran calls go straight to PMPI_.
 * MPICH only polls generalised requests, from the waits for them. */
#ifdef OPEN_MPI
#define NBC_IS_OPEN_MPI 1
#else
#define NBC_IS_OPEN_MPI 0
#endif

#if NBC_MPI_AT_LEAST(4, 1)
#define NBC_COMBINER_VALUE_INDEX MPI_COMBINER_VALUE_INDEX
#else
#define NBC_COMBINER_VALUE_INDEX (-1)
#endif

#ifdef MPI_SESSION_NULL
#define NBC_HAS_SESSIONS 1
#else
#define NBC_HAS_SESSIONS 0
#endif

/* The name of MPI_Bcast_init and its kin, if they exist. Open MPI 5 has them, but still claims
 * MPI 3.1, and Open MPI 4 has them as an extension. */
#if MPI_VERSION >= 4 || (defined OPEN_MPI && OMPI_MAJOR_VERSION >= 5)
#define NBC_MPI_INIT(prefix, Name) prefix##_##Name##_init
#elif defined OMPI_HAVE_MPI_EXT_PCOLLREQ
#define NBC_MPI_INIT(prefix, Name) prefix##X_##Name##_init
#endif

#endif
