/* Times single calls on a simulated cluster, where all ranks share one exact clock.
 * Usage: once mpi|nbc COLLECTIVE:BYTES...   It prints "collective bytes microseconds" for each. */
#include "tools/bench/contestants.h"
#include "tools/common/option.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SECONDS, WRONG, FINDINGS };

/* The time runs from the next whole second, at which all ranks start, to the last one's end. Only
 * rank 0 learns it, because the simulator's cost is the square of the messages in flight. */
static void time_call(arena *x, contestant who, int turn, double worst[FINDINGS])
{
    const double start = floor(MPI_Wtime()) + 1;
    double mine[FINDINGS];
    NBC_Handle handle;

    workload_rewrite(&x->work, turn);
    bench_sleep(start - MPI_Wtime());
    arena_call(x, who, turn);
    mine[SECONDS] = MPI_Wtime() - start;
    mine[WRONG] = !workload_is_right_here(&x->work, turn);
    bench_sleep(1); /* so that no later message is in the way of a rank that is still at work */
    bench_require(
        NBC_Ireduce(mine, worst, FINDINGS, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD, &handle));
    bench_require(NBC_Wait(&handle, MPI_STATUS_IGNORE));
}

static bool time_cell(contestant who, const char *name, const char *bytes)
{
    const int id = nbc_collective_named(name);
    arena x = {0};

    if (id < 0 || !bytes)
        errx(USAGE_ERROR, "\"%s\" is not COLLECTIVE:BYTES", name);

    const int turns = 1 + nbc_collectives[id]->rooted;
    double seconds = 0, worst[FINDINGS] = {0};
    bool right = true;

    workload_open(&x.work, (nbc_collective_id)id, option_number("bytes", bytes, 0, GIB));
    /* These may first make communicators of their own. */
    if (who != OURS && (id == NBC_ID_barrier || id == NBC_ID_bcast || id == NBC_ID_reduce ||
                        id == NBC_ID_allreduce))
        time_call(&x, who, 0, worst);
    for (int turn = 0; turn < turns; turn++) {
        time_call(&x, who, turn, worst);
        seconds += worst[SECONDS] / turns;
        right &= worst[WRONG] == 0;
    }
    if (bench_rank == 0)
        printf("%s %s %.3f%s\n", name, bytes, seconds * 1e6, right ? "" : " wrong");
    workload_close(&x.work);
    return right;
}

int main(int argc, char **argv)
{
    bool right = true;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &bench_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &bench_size);
    for (int i = 2; i < argc; i++) {
        char *bytes = argv[i];
        const char *name = strsep(&bytes, ":");

        right &= time_cell(strcmp(argv[1], "nbc") == 0 ? OURS : MPI_BLOCKING, name, bytes);
    }
    MPI_Finalize();
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
