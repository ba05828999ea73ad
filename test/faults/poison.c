/* A fault in flight on one rank. All ranks finish, and none takes wrong data for a result. */
#define SUITE "poison"
#include "test/faults/inject.h"
#include "test/ranks/exercise.h"

#include <stdio.h>

/* Returns whether the victim made as many calls. Counts the peers that got an error. */
static bool fail_in_flight(scenario s, const char *function, int calls, int victim, int *poisoned)
{
    NBC_Handle handle;
    exercise x;

    snprintf(doing, sizeof doing, "failing %s after %d on rank %d", function, calls, victim);
    exercise_open(&x, s);
    exercise_load(&x);
    inject_at_call(function, world_rank == victim ? calls : -1);
    OK(FALLIBLY(invoke_start(s.model.id, &x.args, &handle)));

    const int result = FALLIBLY(NBC_Wait(&handle, MPI_STATUS_IGNORE));
    int totals[] = {injected() != NULL, result == NBC_PEER_FAILED};

    if (injected())
        EXPECT(result == NBC_MPI_ERROR);
    else if (result)
        FAILS(result, NBC_PEER_FAILED, "because the operation has failed there");
    else
        exercise_verify(&x);
    exercise_close(&x);
    RUN(NBC_Iallreduce, MPI_IN_PLACE, totals, 2, MPI_INT, MPI_SUM, s.comm);
    *poisoned += totals[1];
    return totals[0];
}

TEST(no_wrong_result_and_no_hang, 4)
{
    static const char *const functions[] = {"MPI_Isend", "MPI_Issend",    "MPI_Irecv",
                                            "MPI_Test",  "MPI_Get_count", "MPI_Reduce_local"};

    OK(NBC_Comm_prepare(MPI_COMM_WORLD));
    for (nbc_collective_id id = 0; id < NBC_NCOLLECTIVES; id++) {
        int poisoned = 0;

        if (nbc_is_neighborly(nbc_collectives[id]))
            continue;
        for (int turn = 0; turn < 2 * world_size; turn++) {
            const bool large = turn >= world_size;
            const scenario s = {{id, world_size, .root = 1, .count = large ? 5000 : 2},
                                MPI_COMM_WORLD,
                                large ? STRIDED : WORDS,
                                SEPARATE,
                                large};

            for (int f = 0; f < NBC_COUNT(functions); f++)
                for (int calls = 0;
                     fail_in_flight(s, functions[f], calls, turn % world_size, &poisoned);)
                    calls++;
        }
        EXPECT(poisoned > 0);
    }
}

/* The chain's middle rank has too little room, and so has nothing whole to pass on. */
TEST(a_truncation_is_not_passed_on, 3)
{
    MPI_Comm comm = duplicate_world("nbc_bcast_alg", "chain");
    int values[2] = {0};
    NBC_Handle handle;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    OK(NBC_Ibcast(values, world_rank == 1 ? 1 : 2, MPI_INT, 0, comm, &handle));
    EXPECT(NBC_Wait(&handle, MPI_STATUS_IGNORE) == (world_rank == 0   ? NBC_OK
                                                    : world_rank == 1 ? NBC_TRUNCATED
                                                                      : NBC_PEER_FAILED));
    expect_healthy(comm);
    MPI_Comm_free(&comm);
}

/* The last rank never takes its message, which a second start would take for its own. */
static void lose_a_message(bool shares)
{
    MPI_Comm comm = duplicate_world("nbc_bcast_alg", "linear");
    const bool victim = world_rank == world_size - 1;
    int value = 0;
    NBC_Handle handle;

    OK(NBC_Comm_prepare(comm));
    OK(NBC_Bcast_init(&value, 1, MPI_INT, 0, comm, MPI_INFO_NULL, &handle));
    /* A shared channel listens with MPI_Start, which is not tried again. */
    inject_at_call(shares ? "MPI_Start" : "MPI_Irecv", victim ? 0 : -1);
    if (victim && !shares)
        inject_twice();
    OK(FALLIBLY(NBC_Start(&handle)));
    EXPECT(FALLIBLY(NBC_Wait(&handle, MPI_STATUS_IGNORE)) == (victim ? NBC_MPI_ERROR : NBC_OK));
    if (victim)
        FAILS(NBC_Start(&handle), NBC_MPI_ERROR, "NBC_Bcast_init lost a message");
    OK(NBC_Request_free(&handle));
    expect_healthy(MPI_COMM_WORLD);
}

#undef SUITE
#define SUITE "losses"

/* The first communicator comes before MPI_COMM_WORLD's channel, and so has its own. */
TEST(a_lost_message_is_not_met_later, 3)
{
    lose_a_message(false);
    lose_a_message(true);
}

#undef SUITE
#define SUITE "late_peers"

/* The chain runs from rank 2 through MPI to rank 0, and on through shared memory to rank 1, with a
 * synchronous send among the segments. */
TEST(a_failed_rank_does_not_wait_for_them, 3)
{
    int data[4] = {0};
    NBC_Handle handle;
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, "nbc_bcast_alg", "chain");
    MPI_Info_set(info, "nbc_segment_bytes", "4");
    MPI_Info_set(info, "nbc_window", "2");
    OK(NBC_Comm_set_info(MPI_COMM_WORLD, info));
    MPI_Info_free(&info);
    OK(NBC_Comm_prepare(MPI_COMM_WORLD));
    inject_at_call("MPI_Get_count", world_rank == 0 ? 0 : -1);
    if (world_rank == 1)
        hear(0);
    OK(FALLIBLY(NBC_Ibcast(data, 4, MPI_INT, 2, MPI_COMM_WORLD, &handle)));
    EXPECT(FALLIBLY(NBC_Wait(&handle, MPI_STATUS_IGNORE)) == (world_rank == 0   ? NBC_MPI_ERROR
                                                              : world_rank == 1 ? NBC_PEER_FAILED
                                                                                : NBC_OK));
    if (world_rank == 0)
        tell(1);
}
