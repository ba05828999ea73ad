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

/* MPICH 5 aborts when a communicator is freed that holds a message which nobody received. */
#ifdef MPICH
#define NBC_FREE_MINDS_STRAYS 1
#else
#define NBC_FREE_MINDS_STRAYS 0
#endif

/* Whether MPI_Bcast_init and its kin exist. Open MPI 5 has them, but still claims MPI 3.1. */
#if MPI_VERSION >= 4 || (defined OPEN_MPI && OMPI_MAJOR_VERSION >= 5)
#define NBC_MPI_HAS_PERSISTENT 1
#else
#define NBC_MPI_HAS_PERSISTENT 0
#endif

/* SimGrid runs all ranks in one process, and there every test costs simulated time. It aborts in
 * MPI_Comm_idup and MPI_Topo_test, and its nonblocking collectives take p * p messages. */
#ifdef SMPI_H
#define NBC_SIMULATED 1
#define PMPI_Comm_idup(comm, copy, request) PMPI_Comm_dup(comm, copy)
#define PMPI_Iallgather(in, n, type, out, m, same, comm, request) \
    PMPI_Allgather(in, n, type, out, m, same, comm)
#define PMPI_Iallreduce(in, out, n, type, op, comm, request) \
    PMPI_Allreduce(in, out, n, type, op, comm)
#define PMPI_Topo_test(comm, kind) \
    (*(kind) = PMPI_Cartdim_get(comm, &(int){0}) ? MPI_UNDEFINED : MPI_CART, MPI_SUCCESS)
#else
#define NBC_SIMULATED 0
#endif

#endif
