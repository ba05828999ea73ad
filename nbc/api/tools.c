#include "nbc/api/tools.h"

#include "nbc/api/runtime.h"

const nbc_sched *nbc_schedule_of(NBC_Handle handle)
{
    const nbc_sched *sched = nbc_op_of(nbc_enter(), handle)->sched;

    nbc_leave();
    return sched;
}

int nbc_nodes_of(MPI_Comm comm)
{
    nbc_comm *state;

    nbc_enter();

    const int nodes =
        !nbc_comm_of(comm, &state) && state->placement ? state->placement->nodes.count : 1;

    nbc_leave();
    return nodes;
}
