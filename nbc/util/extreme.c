#include "nbc/api/blocking.h"

#include <math.h>
#include <nbc_util.h>

/* A NaN would make the winner depend on the order of comparison, so it enters as the worst value.
 */
static int find(const char *call, double value, MPI_Op op, NBC_Extreme *extreme, MPI_Comm comm,
                NBC_Handle *handle)
{
    int rank = 0, size;

    if (extreme && nbc_rank_and_size(comm, &rank, &size) == NBC_OK)
        *extreme = (NBC_Extreme){!isnan(value)      ? value
                                 : op == MPI_MINLOC ? INFINITY
                                                    : -INFINITY,
                                 rank};
    return nbc_return(call,
                      PNBC_Iallreduce(MPI_IN_PLACE, extreme, 1, MPI_DOUBLE_INT, op, comm, handle));
}

int NBC_Ifind_min(double value, NBC_Extreme *extreme, MPI_Comm comm, NBC_Handle *handle)
{
    return find(__func__, value, MPI_MINLOC, extreme, comm, handle);
}

int NBC_Ifind_max(double value, NBC_Extreme *extreme, MPI_Comm comm, NBC_Handle *handle)
{
    return find(__func__, value, MPI_MAXLOC, extreme, comm, handle);
}
