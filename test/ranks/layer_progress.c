/* Progress under the drop-in layer: ours inside MPI's calls, and MPI's inside ours. */
#define SUITE "layer"
#include "sched/mpi/abi.h"
#include "test/ranks/layer.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { LONG = 400000 };

static int data[LONG];
static MPI_Win window;
static MPI_File file;
static MPI_Comm between;

/* Rank 0 blocks, and rank 1 answers; in a collective call all ranks take part. */
static void block_in(int way)
{
    const int peer = !world_rank;
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Message message;
    MPI_Group group;
    int value = world_rank;

    if (way < 6 && world_rank > 1)
        return;
    if (way == 0 || way == 1)
        (world_rank == way ? MPI_Recv(&value, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE)
                           : MPI_Ssend(&value, 1, MPI_INT, peer, 0, WORLD));
    else if (way < 4 && world_rank == 1)
        MPI_Send(&value, 1, MPI_INT, peer, 0, WORLD);
    else if (way == 2 && MPI_Probe(peer, 0, WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS)
        MPI_Recv(&value, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    else if (way == 3 && MPI_Mprobe(peer, 0, WORLD, &message, MPI_STATUS_IGNORE) == MPI_SUCCESS)
        MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    else if (way == 4)
        MPI_Sendrecv(&world_rank, 1, MPI_INT, peer, 0, &value, 1, MPI_INT, peer, 0, WORLD,
                     MPI_STATUS_IGNORE);
    else if (way == 5)
        MPI_Sendrecv_replace(&value, 1, MPI_INT, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
    else if (way == 6 && MPI_Comm_split(WORLD, 0, 0, &made) == MPI_SUCCESS)
        MPI_Comm_free(&made);
    else if (way == 7)
        MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &(void *){NULL}, &window);
    else if (way == 8)
        MPI_Win_fence(0, window);
    else if (way == 9)
        MPI_Win_free(&window);
    else if (way == 10)
        SUCCEEDS(MPI_File_open(WORLD, getenv("TEST_FILE"), MPI_MODE_CREATE | MPI_MODE_WRONLY,
                               MPI_INFO_NULL, &file));
    else if (way == 11)
        SUCCEEDS(MPI_File_write_ordered(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
    else if (way == 12)
        MPI_File_close(&file);
    else if (way == 13)
        MPI_Barrier(between);
    else if (way == 14)
        PMPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
    else if (way == 15 && MPI_Comm_group(WORLD, &group) == MPI_SUCCESS)
        SUCCEEDS(MPI_Comm_create_group(WORLD, group, 0, &made) || MPI_Comm_free(&made) ||
                 MPI_Group_free(&group));
    else if (world_rank == 0)
        PMPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    else if (world_rank == 1)
        PMPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
    EXPECT(world_rank > 0 || way == 1 || way > 5 || value == 1);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

/* The others finish a long allreduce, for which they need rank 0, before they answer it. */
TEST(a_collective_advances_inside_other_calls, 2)
{
    enum { WAYS = 17 };
    MPI_Op own;

    between = split_in_two(1);
    MPI_Op_create(add, 1, &own);
    for (int turn = 0; turn < 2 * WAYS; turn++) {
        MPI_Request request;

        /* Open MPI's own hook is the one way for a user's op, and its file calls may miss that. */
        const bool plain = turn < WAYS || (turn - WAYS >= 7 && turn - WAYS <= 12);

        snprintf(doing, sizeof doing, "turn %d", turn);
        data[LONG - 1] = 1;
        MPI_Iallreduce(MPI_IN_PLACE, data, LONG, MPI_INT, plain ? MPI_SUM : own, WORLD, &request);
        if (world_rank > 0)
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        block_in(turn % WAYS);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(data[LONG - 1] == world_size);
    }
    MPI_Op_free(&own);
    MPI_Comm_free(&between);
}

/* Rank 1 can join the barrier only after the write, which on rank 0 moves only if it is polled. */
TEST(a_files_request_advances_beside_ours, 2)
{
    if (NBC_IS_OPEN_MPI) {
        test_skip("only MPICH has requests that must be polled");
        return;
    }
    for (int waits = 0; waits < 2; waits++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Datatype interleaved;
        int done = 0;

        MPI_Type_vector(100, 1, world_size, MPI_INT, &interleaved);
        MPI_Type_commit(&interleaved);
        SUCCEEDS(MPI_File_open(WORLD, getenv("TEST_FILE"), MPI_MODE_CREATE | MPI_MODE_RDWR,
                               MPI_INFO_NULL, &file));
        MPI_File_set_view(file, 4L * world_rank, MPI_INT, interleaved, "native", MPI_INFO_NULL);
        SUCCEEDS(MPI_File_iwrite_all(file, data, 100, MPI_INT, &requests[0]));
        if (world_rank > 0)
            MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        MPI_Ibarrier(WORLD, &requests[1]);
        while (!waits && !done)
            SUCCEEDS(MPI_Testall(2, requests, &done, statuses));
        SUCCEEDS(MPI_Waitall(2, requests, statuses));
        EXPECT(requests[0] == MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);
        MPI_File_close(&file);
        MPI_Type_free(&interleaved);
    }
}

/* Rank 0 comes last to every call, until its send has arrived. */
TEST(mpi_advances_on_a_rank_that_never_waits, 2)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype strided;
    int arrived = 0;

    MPI_Type_vector(LONG / 2, 1, 2, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    if (world_rank == 0)
        MPI_Isend(data, 1, strided, 1, 0, WORLD, &request);
    else if (world_rank == 1)
        MPI_Irecv(data, 1, strided, 0, 0, WORLD, &request);
    while (!arrived) {
        if (world_rank == 0)
            usleep(200);
        else if (world_rank == 1)
            MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &arrived, 1, MPI_INT, MPI_MAX, WORLD);
    }
    SUCCEEDS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    MPI_Type_free(&strided);
}

/* MPI_COMM_WORLD's handler is fatal. */
TEST(a_receive_keeps_its_error_beside_a_collective, 2)
{
    MPI_Request request;
    MPI_Comm comm;
    int class = MPI_SUCCESS;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (world_rank == 1) {
        usleep(20000);
        MPI_Send(data, 2, MPI_INT, 0, 0, comm);
    }
    MPI_Ibarrier(WORLD, &request);
    if (world_rank == 0)
        MPI_Error_class(MPI_Recv(data, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE), &class);
    EXPECT(class == (world_rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
}

#undef SUITE
#define SUITE "layer_threads"

static void *receive(void *unused)
{
    MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

TEST(a_thread_that_was_blocked_before_the_start_advances_it, 2)
{
    MPI_Request request;
    pthread_t receiver;

    EXPECT(world_rank > 0 || pthread_create(&receiver, NULL, receive, NULL) == 0);
    usleep(50000);
    data[LONG - 1] = 1;
    MPI_Iallreduce(MPI_IN_PLACE, data, LONG, MPI_INT, MPI_SUM, WORLD, &request);
    if (world_rank == 0)
        pthread_join(receiver, NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (world_rank == 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    EXPECT(data[LONG - 1] == world_size);
}
