/* A call that looks like a recent one takes a short way. Whatever has changed must still count. */
#define SUITE "collectives"
#include "test/ranks/exercise.h"

TEST(a_repeat_may_change_its_buffers_counts_and_overlap, 1)
{
    MPI_Comm ring = line_of_ranks(true);
    uint64_t seed = 9;

    for (nbc_collective_id id = 0; id < NBC_NCOLLECTIVES; id++)
        for (int turn = 0; turn < 40; turn++) {
            model m = {id, world_size, .count = 3, .ndims = 1, {world_size}, {1}};

            m.root = random_below(&seed, nbc_min(2, world_size));
            m.seed = (unsigned)random_below(&seed, 2);
            m.disp = random_below(&seed, 2) ? 1 : -1;
            exercise_run(
                (scenario){m, ring, WORDS, (buffer_use)(random_below(&seed, 6) % 4 % OVERLAPS)},
                false);
        }
    MPI_Comm_free(&ring);
}

TEST(a_repeat_is_still_checked, 1)
{
    int in = world_rank, out[8] = {0}, ones[8] = {1, 1, 1, 1, 1, 1, 1, 1}, places[8];
    NBC_Handle handle;

    for (int turn = 0; turn < 4; turn++) {
        RUN(NBC_Iallreduce, &in, out, 1, MPI_INT, turn % 2 ? MPI_MAX : MPI_SUM, MPI_COMM_WORLD);
        EXPECT(out[0] == (turn % 2 ? world_size - 1 : sum_of_ranks()));
        for (int i = 0; i < world_size; i++)
            places[i] = (i + turn) % world_size;
        RUN(NBC_Iallgatherv, &in, 1, MPI_INT, out, ones, places, MPI_INT, MPI_COMM_WORLD);
        EXPECT(out[turn % world_size] == 0 && out[places[world_rank]] == world_rank);
    }
    FAILS(NBC_Iallreduce(&in, NULL, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &handle),
          NBC_INVALID_PARAM, "recvbuf is NULL");
    FAILS(NBC_Iallgatherv(&in, 1, MPI_INT, out, ones, NULL, MPI_INT, MPI_COMM_WORLD, &handle),
          NBC_INVALID_PARAM, "rdispls is NULL");
}
