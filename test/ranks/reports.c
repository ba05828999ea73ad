/* Situations that the library reports on stderr or in a file, which reports.test then reads. */
#define SUITE "reports"
#include "test/ranks/harness.h"

#include <unistd.h>

static void gather_with_rank_2_late(MPI_Comm comm)
{
    int all[8];

    usleep(world_rank == 2 ? 700000 : 0);
    RUN(NBC_Igather, &world_rank, 1, MPI_INT, all, 1, MPI_INT, 0, comm);
    EXPECT(world_rank > 0 || all[2] == 2);
}

TEST(a_stall, 3)
{
    MPI_Comm comm = duplicate_world(NULL, NULL);

    expect_healthy(comm);
    MPI_Comm_set_name(comm, "solver");
    gather_with_rank_2_late(comm);
    MPI_Comm_free(&comm);
}

TEST(an_awkward_name, 1)
{
    MPI_Comm comm = duplicate_world(NULL, NULL);

    MPI_Comm_set_name(comm, "a\"b\\c\n\x01}},\xc3\xa9\xff<");
    expect_healthy(comm);
    MPI_Comm_free(&comm);
}

/* The harness's own barrier would fail too, so this one ends the job itself. */
TEST(settings_that_differ, 2)
{
    NBC_Handle handle;

    if (world_rank == 1)
        setenv("NBC_BCAST_ALG", "chain", 1);

    const int result = NBC_Ibarrier(MPI_COMM_WORLD, &handle);

    FAILS(result ? result : NBC_Wait(&handle, MPI_STATUS_IGNORE), NBC_MISMATCH,
          "rank 1 was started with other settings");
    FAILS(NBC_Comm_prepare(MPI_COMM_WORLD), NBC_MISMATCH, "rank 1");
    exit(MPI_Finalize());
}
