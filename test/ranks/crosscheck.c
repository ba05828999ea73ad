/* What NBC_CHECK=1 finds. */
#define SUITE "crosscheck"
#include "test/ranks/harness.h"

static void expect_mismatch(int started, NBC_Handle *handle, const char *text)
{
    OK(started);
    FAILS(NBC_Wait(handle, MPI_STATUS_IGNORE), NBC_MISMATCH, text);
}

TEST(the_rank_that_differs_is_named_on_all, 3)
{
    const bool odd = world_rank == 1;
    int in[4] = {1}, out[64] = {0}, counts[16], displs[16];
    MPI_Comm comm = MPI_COMM_WORLD;
    NBC_Handle h;

    for (int i = 0; i < world_size; i++) {
        counts[i] = 2;
        displs[i] = 2 * i;
    }
    expect_mismatch(odd ? NBC_Ibarrier(comm, &h) : NBC_Ibcast(in, 1, MPI_INT, 0, comm, &h), &h,
                    "has bcast, but rank 1 has barrier");
    expect_mismatch(NBC_Ibcast(in, 1, MPI_INT, world_rank == 0 ? 2 : 1, comm, &h), &h,
                    "has 1, but rank 0 has 2");
    expect_mismatch(NBC_Iallreduce(in, out, 1, MPI_INT, odd ? MPI_MAX : MPI_SUM, comm, &h), &h,
                    "has MPI_SUM, but rank 1 has MPI_MAX");
    expect_mismatch(NBC_Iallreduce(in, out, 1, odd ? MPI_LONG : MPI_INT, MPI_SUM, comm, &h), &h,
                    "has 4, but rank 1 has 8");
    expect_mismatch(
        NBC_Igatherv(in, odd ? 1 : 2, MPI_INT, out, counts, displs, MPI_INT, 2, comm, &h), &h,
        "rank 1 sends 4 bytes to rank 2, which expects 8");
    EXPECT(out[0] == 0);
    expect_healthy(comm);
}

TEST(both_groups_hear_of_a_difference, 3)
{
    MPI_Comm comm = split_in_two(1);
    int in = 1, out = 0;
    NBC_Handle h;

    expect_mismatch(
        NBC_Iallreduce(&in, &out, 1, MPI_INT, world_rank == 2 ? MPI_MIN : MPI_SUM, comm, &h), &h,
        "the op differs");
    MPI_Comm_free(&comm);
}

TEST(an_algorithm_forced_on_one_rank_is_named, 3)
{
    MPI_Comm comm = duplicate_world(NULL, NULL);
    int value = 0;
    NBC_Handle h;

    expect_healthy(comm);
    set_option(comm, "nbc_bcast_alg", world_rank == 1 ? "chain" : "binary");
    expect_mismatch(NBC_Ibcast(&value, 1, MPI_INT, 0, comm, &h), &h,
                    "has binary, but rank 1 has chain");
    set_option(comm, "nbc_window", world_rank == 1 ? "3" : "5");
    expect_mismatch(NBC_Ibcast(&value, 1, MPI_INT, 0, comm, &h), &h, "the window differs");
    MPI_Comm_free(&comm);
}
