/* Waiting under SimGrid, where only a blocking call takes no more simulated time than it must. */
#include "sched/exec/pool.h"
#include "sched/exec/transport.h"

/* After a pass in which nothing moved, every run stands at a barrier, on its first open request. */
bool nbc_simulator_await(nbc_run *runs, int count, bool block)
{
    MPI_Request *requests = nbc_pool_take((size_t)count * sizeof(MPI_Request));
    MPI_Status status;
    int index = MPI_UNDEFINED, done, i = 0;

    if (!requests)
        return false;
    for (const nbc_run *run = runs; run; run = run->next)
        requests[i++] = run->transfers[run->tested].mpi.request;

    const int error = block ? PMPI_Waitany(count, requests, &index, &status)
                            : PMPI_Testany(count, requests, &index, &done, &status);

    nbc_pool_give(requests);
    for (i = 0; runs && i != index; i++)
        runs = runs->next;
    if (runs)
        nbc_mpi_ended(&runs->transfers[runs->tested], error, &status);
    return runs;
}
