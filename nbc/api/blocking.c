#include "nbc/api/blocking.h"

#include "nbc/api/runtime.h"

#include <limits.h>

int nbc_rank_and_size(MPI_Comm comm, int *rank, int *size)
{
    nbc_comm *state;

    nbc_enter();

    int result = nbc_comm_of(comm, &state);

    if (result == NBC_OK) {
        result = nbc_require_one_group(state);
        *rank = state->rank;
        *size = state->size;
    }
    nbc_leave();
    return result;
}

int nbc_agree(MPI_Comm comm, int result)
{
    nbc_failure verdict = result ? *nbc_last_failure() : (nbc_failure){0};
    NBC_Handle handle;
    int first = INT_MAX;

    if (result && PMPI_Comm_rank(comm, &first))
        return result;
    result = nbc_finish(PNBC_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm, &handle),
                        &handle);
    if (result || first == INT_MAX)
        return result;
    result =
        nbc_finish(PNBC_Ibcast(&verdict, sizeof verdict, MPI_BYTE, first, comm, &handle), &handle);
    return result ? result : nbc_raise(&verdict);
}
