/* Small tools for measuring. Ranks meet through nbc, because MPI's blocking calls may spin, and
 * would then hold up ranks that share a core. */
#include "tools/bench/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int bench_rank, bench_size;

static void give_up(const char *why)
{
    fprintf(stderr, "nbc-bench: %s\n", why);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

void bench_require(int result)
{
    if (result != NBC_OK)
        give_up(NBC_Last_error());
}

void *bench_allocate(size_t bytes)
{
    const size_t page = 4 * (size_t)KIB, rounded = (bytes / page + 1) * page;
    void *memory = aligned_alloc(page, rounded);

    if (!memory)
        give_up("out of memory");
    return memset(memory, 0, rounded);
}

void bench_barrier(void)
{
    NBC_Handle handle;

    bench_require(NBC_Ibarrier(MPI_COMM_WORLD, &handle));
    bench_require(NBC_Wait(&handle, MPI_STATUS_IGNORE));
}

double bench_max_over_ranks(double value)
{
    NBC_Handle handle;

    bench_require(
        NBC_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &handle));
    bench_require(NBC_Wait(&handle, MPI_STATUS_IGNORE));
    return value;
}

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

double bench_median(double samples[], int count)
{
    qsort(samples, (size_t)count, sizeof *samples, ascending);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

void bench_sleep(double seconds)
{
    const time_t whole = (time_t)seconds;

    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

double bench_cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}
