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

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second)
{
    MPI_Datatype pair;

    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second},
                           &pair);
    MPI_Type_commit(&pair);
    return pair;
}

TEST(type_signatures_are_compared, 3)
{
    const bool odd = world_rank == 1;
    MPI_Datatype type = odd ? MPI_DOUBLE : MPI_LONG;
    MPI_Datatype pairs[] = {pair_of(MPI_DOUBLE, MPI_INT), pair_of(MPI_INT, MPI_DOUBLE)};
    MPI_Comm comm = line_of_ranks(true);
    long in[32] = {0}, out[64];
    NBC_Received received;
    NBC_Handle h;

    expect_mismatch(NBC_Iallreduce(in, out, 1, type, MPI_SUM, comm, &h), &h,
                    "rank 0 sends 8-byte integers to rank 1, which expects 8-byte reals");
    expect_mismatch(NBC_Igather(in, 1, type, out, 1, MPI_LONG, 0, comm, &h), &h,
                    "rank 1 sends 8-byte reals to rank 0");
    expect_mismatch(NBC_Iallgather(MPI_IN_PLACE, 0, MPI_INT, out, 1, type, comm, &h), &h,
                    "signature");
    expect_mismatch(NBC_Ineighbor_alltoall(in, 1, type, out, 1, MPI_LONG, comm, &h), &h,
                    "signature");
    expect_mismatch(NBC_Ibcast(in, 3, pairs[odd], 0, comm, &h), &h, "a mix of types");
    expect_mismatch(NBC_Isparse_exchange(in, 0, NULL, NULL, NULL, type, &received, 0, comm, &h), &h,
                    "signature");
    RUN(NBC_Ibcast, in, 3, odd ? MPI_DOUBLE_INT : pairs[0], 0, comm);
    RUN(NBC_Ibcast, in, odd ? 12 : 1, odd ? MPI_PACKED : pairs[1], 0, comm);
    RUN(NBC_Ibcast, in, odd ? 2 : 1, odd ? MPI_INT : MPI_2INT, 0, comm);
    MPI_Type_free(&pairs[0]);
    MPI_Type_free(&pairs[1]);
    MPI_Comm_free(&comm);
}

TEST(forests_and_policies_are_compared, 3)
{
    const bool odd = world_rank == 1;
    const int next = (world_rank + 1) % world_size;
    int roots[2] = {0}, leaf = 0;
    NBC_Forest forests[2];
    NBC_Received received;
    NBC_Handle h;

    for (int i = 0; i < 2; i++)
        OK(NBC_Forest_create(2, 1, NULL, &next, &i, MPI_COMM_WORLD, &forests[i]));
    expect_mismatch(
        NBC_Iforest_bcast(roots, MPI_INT, &leaf, MPI_INT, MPI_REPLACE, forests[odd], &h), &h,
        "the forest differs");
    expect_mismatch(NBC_Iforest_bcast(roots, MPI_INT, &leaf, MPI_INT, odd ? MPI_SUM : MPI_REPLACE,
                                      forests[0], &h),
                    &h, "has MPI_REPLACE, but rank 1 has MPI_SUM");
    expect_mismatch(NBC_Isparse_exchange(roots, 0, NULL, NULL, NULL, MPI_INT, &received,
                                         odd ? NBC_EXCHANGE_DENSE : NBC_EXCHANGE_SPARSE,
                                         MPI_COMM_WORLD, &h),
                    &h, "has NBC_EXCHANGE_SPARSE, but rank 1 has NBC_EXCHANGE_DENSE");
    for (int i = 0; i < 2; i++)
        OK(NBC_Forest_free(&forests[i]));
}
