#include "nbc/api/blocking.h"

#include "nbc/core/comm.h"
#include "nbc/core/engine.h"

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
    struct {
        int result;
        char why[NBC_MESSAGE_CHARS];
    } verdict = {result};
    NBC_Handle handle;
    int first = INT_MAX;

    if (result) {
        snprintf(verdict.why, sizeof verdict.why, "%s", NBC_Last_error());
        if (PMPI_Comm_rank(comm, &first))
            return result;
    }
    result = nbc_finish(PNBC_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm, &handle),
                        &handle);
    if (result || first == INT_MAX)
        return result;
    result =
        nbc_finish(PNBC_Ibcast(&verdict, sizeof verdict, MPI_BYTE, first, comm, &handle), &handle);
    return result ? result : nbc_error(verdict.result, "%s", verdict.why);
}
