/* The core's one door to MPI. Calls go by their PMPI_ names, so that they never enter a wrapper. */
#ifndef NBC_SCHED_PMPI_H
#define NBC_SCHED_PMPI_H

#include "sched/mpi_traits.h"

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
