/* With NBC_PROGRESS=thread. */
#define SUITE "background"
#include "test/ranks/harness.h"

#include <semaphore.h>
#include <unistd.h>

enum { COUNT = 300000 };

static int data[COUNT];

static void start_long_sum(NBC_Handle *handle)
{
    data[COUNT - 1] = 1;
    OK(NBC_Iallreduce(MPI_IN_PLACE, data, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD, handle));
}

static void post(int result, void *semaphore)
{
    OK(result);
    sem_post(semaphore);
}

/* The second turn comes after the thread has gone to rest. */
TEST(operations_finish_while_the_program_sleeps, 1)
{
    for (int turn = 0; turn < 2; turn++) {
        NBC_Handle handle;
        sem_t finished;

        sem_init(&finished, 0, 0);
        usleep(turn ? 60000 : 0);
        start_long_sum(&handle);
        OK(NBC_On_complete(&handle, post, &finished));
        sem_wait(&finished);
        EXPECT(data[COUNT - 1] == world_size);
        sem_destroy(&finished);
    }
}

TEST(operations_finish_while_the_program_is_in_mpi, 2)
{
    NBC_Handle handle;

    start_long_sum(&handle);
    if (world_rank == 0)
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    OK(NBC_Wait(&handle, MPI_STATUS_IGNORE));
    if (world_rank == 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    EXPECT(data[COUNT - 1] == world_size);
}
