/* Calls at the edges of MPI's life, through the shared library and a profiler's wrapper. */
#include <nbc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int profiled, sums;

static void expect(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s; last error: %s\n", what, NBC_Last_error());
        exit(EXIT_FAILURE);
    }
}

int NBC_Wait(NBC_Handle *handle, MPI_Status *status)
{
    profiled++;
    return PNBC_Wait(handle, status);
}

static int sum_ones(MPI_Comm comm, int key, void *value, void *extra)
{
    NBC_Handle handle;
    int sum = 1, size;

    (void)comm, (void)key, (void)value, (void)extra;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    expect(NBC_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &handle) ==
                   NBC_OK &&
               NBC_Wait(&handle, MPI_STATUS_IGNORE) == NBC_OK && sum == size,
           "a sum");
    sums++;
    return MPI_SUCCESS;
}

static void sum_at_finalize(void)
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum_ones, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

static void expect_refusal(MPI_Comm comm, const char *when)
{
    NBC_Handle handle;

    expect(NBC_Ibarrier(comm, &handle) == NBC_MPI_ERROR && strstr(NBC_Last_error(), when) &&
               PNBC_Wait(&handle, MPI_STATUS_IGNORE) == NBC_OK,
           when);
}

static void count_call(int result, void *count)
{
    *(int *)count += result == NBC_OK;
}

static void never_wake(void *arg)
{
    (void)arg;
}

/* MPI_Finalize outwaits a late peer, and calls back in the place of a loop that never turns. */
static int finalize_early(int rank)
{
    static char data[1 << 20];
    NBC_Handle handle;
    int calls = 0;

    expect(NBC_Comm_prepare(MPI_COMM_WORLD) == NBC_OK &&
               NBC_Loop_attach(never_wake, NULL) == NBC_OK,
           "the set-up");
    data[sizeof data - 1] = (char)(rank == 0);
    sleep(rank == 0 ? 0 : 6);
    expect(NBC_Ibcast(data, sizeof data, MPI_CHAR, 0, MPI_COMM_WORLD, &handle) == NBC_OK &&
               NBC_On_complete(&handle, count_call, &calls) == NBC_OK,
           "a broadcast");
    MPI_Finalize();
    expect(calls == 1 && data[sizeof data - 1] == 1, "it ended in MPI_Finalize");
    return EXIT_SUCCESS;
}

/* An operation that never ends keeps the communicator's state alive past MPI_Finalize. */
static int abandon(int rank)
{
    NBC_Handle handle;
    MPI_Comm comm;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    expect(NBC_Comm_prepare(comm) == NBC_OK && (rank > 0 || NBC_Ibarrier(comm, &handle) == NBC_OK),
           "a barrier that only rank 0 starts");
    MPI_Finalize();
    expect_refusal(comm, "after MPI_Finalize");
    return EXIT_SUCCESS;
}

/* Another library's callback comes before ours on one rank, and after it on the others. */
int main(int argc, char **argv)
{
    int rank;

    expect_refusal(MPI_COMM_WORLD, "before MPI_Init");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 1)
        return strcmp(argv[1], "early") == 0 ? finalize_early(rank) : abandon(rank);
    if (rank > 0)
        sum_at_finalize();
    sum_ones(MPI_COMM_NULL, 0, NULL, NULL);
    if (rank == 0)
        sum_at_finalize();
    MPI_Finalize();
    expect(sums == 2 && profiled == 2, "both sums were made and profiled");
    expect_refusal(MPI_COMM_WORLD, "after MPI_Finalize");
    return EXIT_SUCCESS;
}
