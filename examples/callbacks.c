/* Collectives on a libuv loop: each one's callback starts the next. */
#include "example.h"

#include <nbc_uv.h>

enum { ROUNDS = 5 };

static int rank, size, round_number, mine, total, right = 1;

static void start_round(void);

static void on_reduced(int result, void *unused)
{
    (void)unused;
    check(result);
    if (rank == 0) {
        right &= total == round_number * size;
        printf("round %d: total %d: %s\n", round_number, total, right ? "ok" : "WRONG");
    }
    if (round_number < ROUNDS)
        start_round();
}

static void start_round(void)
{
    NBC_Handle handle;

    mine = ++round_number;
    check(NBC_Ireduce(&mine, &total, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD, &handle));
    check(NBC_On_complete(&handle, on_reduced, NULL));
}

int main(int argc, char **argv)
{
    uv_loop_t *loop = uv_default_loop();

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    check(NBC_Uv_attach(loop));
    start_round();
    uv_run(loop, UV_RUN_DEFAULT); /* returns once nothing is in flight */
    check(NBC_Uv_detach(loop));
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    MPI_Finalize();
    return !right || round_number != ROUNDS;
}
