/* Ranks on several nodes, and the rules that choose algorithms for them. */
#define SUITE "nodes"
#include "test/ranks/exercise.h"

#include <stdio.h>

/* Pretended nodes hold consecutive ranks of the world, so the other communicators deal them round.
 */
TEST(placements_do_not_share_schedules, 3)
{
    const int rank_in_world = world_rank;
    uint64_t seed = 9;

    for (int hands = 1; hands <= 3; hands++) {
        MPI_Comm comm;

        MPI_Comm_split(MPI_COMM_WORLD, 0, rank_in_world % hands, &comm);
        MPI_Comm_rank(comm, &world_rank);
        for (nbc_collective_id id = 0; id < NBC_NCOLLECTIVES; id++)
            for (int a = 0; a < nbc_collectives[id]->menu.nalgorithms; a++) {
                const nbc_algorithm *algorithm = &nbc_collectives[id]->menu.algorithms[a];

                if (!(algorithm->traits & NBC_NODE_AWARE))
                    continue;
                snprintf(doing, sizeof doing, "nbc_%s_alg", nbc_collectives[id]->name);
                set_option(comm, doing, algorithm->name);
                for (int turn = 0; turn < 6; turn++)
                    exercise_run(
                        (scenario){{id, world_size, 0, turn % world_size, turn % 2 ? 3000 : 5},
                                   comm,
                                   (item_layout)random_below(&seed, LAYOUTS),
                                   (buffer_use)(turn % OVERLAPS),
                                   turn >= 3},
                        false);
            }
        world_rank = rank_in_world;
        MPI_Comm_free(&comm);
    }
}

TEST(options_that_differ_at_the_first_call, 2)
{
    MPI_Comm comm = duplicate_world("nbc_bcast_alg", world_rank == 1 ? "chain" : "binary");

    FAILS(NBC_Comm_prepare(comm), NBC_MISMATCH, "rank 1 has other options");
    MPI_Comm_free(&comm);
}
