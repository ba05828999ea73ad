#include "nbc/comm/topology.h"

#include "nbc/base/error.h"

#include <stdlib.h>

int nbc_cart_neighbor(const nbc_topology *grid, int rank, int dimension, int64_t disp)
{
    const int here = grid->coordinates[dimension], length = grid->dims[dimension];
    int64_t there = here + disp;

    if (there < 0 || there >= length) {
        if (!grid->periodic[dimension])
            return MPI_PROC_NULL;
        there = nbc_wrap(there, length);
    }
    return rank + (int)(there - here) * grid->strides[dimension];
}

static int measure(MPI_Comm comm, int kind, int rank, nbc_topology *t)
{
    int error, weighted = 0;

    if (kind == MPI_CART) {
        error = PMPI_Cartdim_get(comm, &t->ndims);
        t->indegree = t->outdegree = 2 * t->ndims;
    } else if (kind == MPI_GRAPH) {
        error = PMPI_Graph_neighbors_count(comm, rank, &t->indegree);
        t->outdegree = t->indegree;
    } else {
        error = PMPI_Dist_graph_neighbors_count(comm, &t->indegree, &t->outdegree, &weighted);
    }
    t->weighted = weighted;
    return error;
}

static nbc_topology *allocate(nbc_topology sizes)
{
    const size_t ndims = (size_t)nbc_max(0, sizes.ndims);
    const size_t edges = (size_t)sizes.indegree + (size_t)sizes.outdegree;
    nbc_topology *t = calloc(1, sizeof *t + (2 * edges + 4 * ndims) * sizeof(int));

    if (!t)
        return NULL;
    *t = sizes;
    t->sources = t->storage;
    t->destinations = t->sources + t->indegree;
    t->source_weights = t->sources + edges;
    t->destination_weights = t->destinations + edges;
    t->dims = t->storage + 2 * edges;
    t->periodic = t->dims + ndims;
    t->coordinates = t->periodic + ndims;
    t->strides = t->coordinates + ndims;
    return t;
}

static int fill(MPI_Comm comm, int kind, int rank, nbc_topology *t)
{
    if (kind == MPI_DIST_GRAPH)
        return PMPI_Dist_graph_neighbors(comm, t->indegree, t->sources, t->source_weights,
                                         t->outdegree, t->destinations, t->destination_weights);

    const int error = kind == MPI_GRAPH
                          ? PMPI_Graph_neighbors(comm, rank, t->indegree, t->sources)
                          : PMPI_Cart_get(comm, t->ndims, t->dims, t->periodic, t->coordinates);

    for (int d = t->ndims - 1, stride = 1; !error && d >= 0; stride *= t->dims[d--]) {
        int *pair = t->sources + 2 * (size_t)d;

        t->strides[d] = stride;
        pair[0] = nbc_cart_neighbor(t, rank, d, -1);
        pair[1] = nbc_cart_neighbor(t, rank, d, 1);
    }
    t->destinations = t->sources;
    return error;
}

int nbc_topology_read(MPI_Comm comm, int rank, nbc_topology **topology)
{
    nbc_topology sizes = {.ndims = -1};
    int kind = MPI_UNDEFINED, error = PMPI_Topo_test(comm, &kind);

    if (!error && kind == MPI_UNDEFINED)
        return nbc_error(NBC_INVALID_TOPOLOGY_COMM, "comm has no topology");
    if (!error)
        error = measure(comm, kind, rank, &sizes);

    nbc_topology *t = error ? NULL : allocate(sizes);

    if (!error && !t)
        return nbc_out_of_memory("comm's topology");
    if (!error)
        error = fill(comm, kind, rank, t);
    if (error) {
        free(t);
        return nbc_error_from_mpi(error, "reading comm's topology");
    }
    *topology = t;
    return NBC_OK;
}
