/* A communicator's neighbours, read from MPI once. */
#pragma once

#include "sched/base.h"
#include "sched/mpi/adapter.h"

typedef struct {
    int ndims; /* -1 unless it is Cartesian */
    int indegree, outdegree;
    bool weighted;
    int *sources, *destinations; /* in MPI's order, with MPI_PROC_NULL beyond an edge */
    int *source_weights, *destination_weights;
    int *dims, *periodic, *coordinates, *strides;
    int storage[];
} nbc_topology;

/* Yields one block for the caller to free. */
int nbc_topology_read(MPI_Comm comm, int rank, nbc_topology **topology);

/* The rank `disp` along a dimension from `rank`, the caller's own; or MPI_PROC_NULL. */
int nbc_cart_neighbor(const nbc_topology *grid, int rank, int dimension, int64_t disp);
