/* What it costs one rank to build its schedule, in jobs that are only imagined. */
#include "tools/bench/bench.h"

#include <stdio.h>
#include <stdlib.h>

enum { RANKS_PER_NODE = 16, REPEATS = 200 };

static const struct {
    nbc_collective_id id;
    const char *algorithm;
    int rank; /* one that has the most to do */
} calls[] = {
    {NBC_ID_barrier, "dissemination"},
    {NBC_ID_bcast, "knomial"},
    {NBC_ID_reduce, "binomial"},
    {NBC_ID_reduce, "node_knomial"},
    {NBC_ID_allreduce, "recursive_doubling", 1},
    {NBC_ID_allreduce, "node_doubling"},
    {NBC_ID_reduce_scatter_block, "circulant"},
    {NBC_ID_gather, "knomial"},
    {NBC_ID_allgather, "bruck"},
};

static bool build(const bench_options *o, int call, int ranks, const nbc_placement *placement)
{
    const nbc_collective *coll = nbc_collectives[calls[call].id];
    const int algorithm = nbc_algorithm_named(coll, calls[call].algorithm);
    const nbc_shape choices = {.unit = 8, .forced = (uint8_t)(1 + algorithm), .commutative = true};
    const model m = {calls[call].id, ranks, .count = 1};
    nbc_shape *shape = model_shape(&m, calls[call].rank, &choices);
    double seconds[BENCH_MOST_SAMPLES];
    size_t bytes = 0;

    for (int batch = 0; batch < o->batches; batch++) {
        const double start = MPI_Wtime();
        nbc_sched *sched;

        for (int i = 0; i < REPEATS && shape && !nbc_compile(shape, placement, &sched); i++) {
            bytes = nbc_sched_size(sched);
            nbc_sched_release(sched);
        }
        seconds[batch] = (MPI_Wtime() - start) / REPEATS;
    }
    printf("%-20s %-18s %8d %8.2f %8zu\n", coll->name, calls[call].algorithm, ranks,
           1e6 * bench_median(seconds, o->batches), bytes);
    free(shape);
    return bytes > 0;
}

bool bench_building(const bench_options *o)
{
    static const int sizes[] = {1000, 10000, 1000000};
    bool built = true;

    if (bench_rank > 0)
        return true;
    printf("%-20s %-18s %8s %8s %8s\n", "collective", "algorithm", "ranks", "us", "bytes");
    for (int s = 0; s < NBC_COUNT(sizes); s++) {
        nbc_placement *placement = model_placement(sizes[s], RANKS_PER_NODE);

        for (int call = 0; call < NBC_COUNT(calls); call++)
            built &= placement && build(o, call, sizes[s], placement);
        free(placement);
    }
    return built;
}
