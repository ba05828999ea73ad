/* The core's one door to MPI. Calls go by their PMPI_ names, so that they never enter a wrapper. */
#ifndef NBC_SCHED_PMPI_H
#define NBC_SCHED_PMPI_H

#include <mpi.h>

/* MPICH leaves the parent of a pending MPI_Comm_idup usable. Open MPI 4.1 does not: a split then
 * hangs, and an MPI_Iallreduce can return a wrong sum. */
#ifdef MPICH
#define NBC_IDUP_IS_SAFE 1
#else
#define NBC_IDUP_IS_SAFE 0
#endif

#endif
