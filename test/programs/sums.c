/* A program that knows nothing of nbc, with a collective of each form on a communicator of its own.
 * With an argument it spawns a copy of itself, which does not inherit the layer, and includes it.
 */
#include "sched/mpi/abi.h"

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 100000 };

static int values[COUNT];

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static int sum_three_times(MPI_Comm parent)
{
    MPI_Request request;
    MPI_Comm comm;
    MPI_Op op;

    values[COUNT - 1] = 1;
    MPI_Comm_split(parent, 0, 0, &comm);
    MPI_Op_create(add, 1, &op);
    MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_SUM, comm);
    MPI_Iallreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, op, comm, &request);
    for (int done = 0; !done;)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    NBC_MPI_INIT(MPI, Allreduce)
    (MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    MPI_Op_free(&op);
    MPI_Comm_free(&comm);
    return values[COUNT - 1];
}

int main(int argc, char **argv)
{
    MPI_Comm family, all = MPI_COMM_WORLD;

    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&family);
    if (argc > 1)
        MPI_Comm_spawn("env", (char *[]){"-u", "LD_PRELOAD", argv[0], NULL}, 1, MPI_INFO_NULL, 0,
                       MPI_COMM_WORLD, &family, MPI_ERRCODES_IGNORE);
    if (family != MPI_COMM_NULL)
        MPI_Intercomm_merge(family, 0, &all);
    printf("the sum is %d\n", sum_three_times(all));
    if (family != MPI_COMM_NULL) { /* or Open MPI 4 dies of SIGPIPE as the two jobs end */
        MPI_Comm_free(&all);
        MPI_Comm_disconnect(&family);
    }
    return MPI_Finalize();
}
