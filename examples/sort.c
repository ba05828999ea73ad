/* A sample sort. No rank knows beforehand who will send it keys, or how many. */
#include "example.h"

#include <nbc_util.h>

enum { KEYS = 20000, SAMPLES = 16 };

static int rank, size;

static int ascending(const void *left, const void *right)
{
    return (*(const int *)left > *(const int *)right) - (*(const int *)left < *(const int *)right);
}

static int *make_keys(int owner, int *keys)
{
    unsigned state = 1 + (unsigned)owner;

    for (int i = 0; i < KEYS; i++) {
        state = state * 1664525U + 1013904223U;
        keys[i] = (int)(state >> 12) + 300000 * owner;
    }
    return keys;
}

/* Rank r gets the keys from splitter r * SAMPLES on. */
static int *choose_splitters(const int *sorted)
{
    int samples[SAMPLES], *all = zeroed((size_t)size * SAMPLES, sizeof(int));
    NBC_Handle handle;

    for (size_t i = 0; i < SAMPLES; i++)
        samples[i] = sorted[i * KEYS / SAMPLES];
    check(
        NBC_Iallgather(samples, SAMPLES, MPI_INT, all, SAMPLES, MPI_INT, MPI_COMM_WORLD, &handle));
    check(NBC_Wait(&handle, MPI_STATUS_IGNORE));
    qsort(all, (size_t)size * SAMPLES, sizeof(int), ascending);
    return all;
}

static NBC_Received sort(int *keys)
{
    int *dests = zeroed(3 * (size_t)size, sizeof(int)), *counts = dests + size,
        *displs = counts + size, ndests = 0;
    NBC_Received mine;
    NBC_Handle handle;

    qsort(keys, KEYS, sizeof(int), ascending);

    int *splitters = choose_splitters(keys);

    for (int i = 0, dest = 0; i < KEYS; i++) {
        while (dest < size - 1 && keys[i] >= splitters[(size_t)(dest + 1) * SAMPLES])
            dest++;
        if (ndests == 0 || dests[ndests - 1] != dest) {
            dests[ndests] = dest;
            displs[ndests++] = i;
        }
        counts[ndests - 1]++;
    }
    check(NBC_Isparse_exchange(keys, ndests, dests, counts, displs, MPI_INT, &mine,
                               NBC_EXCHANGE_AUTO, MPI_COMM_WORLD, &handle));
    check(NBC_Wait(&handle, MPI_STATUS_IGNORE));
    qsort(mine.data, (size_t)mine.total, sizeof(int), ascending);
    free(splitters);
    free(dests);
    return mine;
}

/* Rank 0 compares all of the result with a serial sort. */
static int is_right(const NBC_Received *mine)
{
    int *expected = zeroed((size_t)size * KEYS, sizeof(int));
    MPI_Count total = 0;
    NBC_Handle handle;
    void *all = NULL;

    check(NBC_Igather_uneven(mine->data, (int)mine->total, MPI_INT, &all, NULL, &total, 0,
                             MPI_COMM_WORLD, &handle));
    for (int owner = 0; owner < size; owner++)
        make_keys(owner, expected + (size_t)owner * KEYS);
    qsort(expected, (size_t)size * KEYS, sizeof(int), ascending);
    check(NBC_Wait(&handle, MPI_STATUS_IGNORE));

    int right = rank > 0 || total == (MPI_Count)size * KEYS;

    for (MPI_Count i = 0; right && all && i < total; i++)
        right = ((int *)all)[i] == expected[i];
    NBC_Free(all);
    free(expected);
    return right;
}

int main(int argc, char **argv)
{
    static int keys[KEYS];

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    NBC_Received mine = sort(make_keys(rank, keys));
    const int right = is_right(&mine);

    if (rank == 0)
        printf("sorted %d keys; rank 0 heard from %d of %d ranks: %s\n", size * KEYS, mine.nsources,
               size, right ? "ok" : "WRONG");
    check(NBC_Received_free(&mine));
    MPI_Finalize();
    return !right;
}
