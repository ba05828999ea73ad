/* Transposes a square matrix whose rows are dealt to the ranks in uneven bands. */
#include "example.h"

enum { N = 101 };

static int first_row(int rank, int size)
{
    return rank * N / size;
}

int main(int argc, char **argv)
{
    int rank, size, right = 1;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    const int first = first_row(rank, size), rows = first_row(rank + 1, size) - first;
    static double band[N][N], arrived[N * N];
    int *counts = zeroed((size_t)size, sizeof(int)), *displs = zeroed((size_t)size, sizeof(int));
    int *recvcounts = zeroed((size_t)size, sizeof(int)),
        *rdispls = zeroed((size_t)size, sizeof(int));
    MPI_Datatype strided, column;
    NBC_Handle handle;

    for (int i = 0; i < rows; i++)
        for (int j = 0; j < N; j++)
            band[i][j] = 1000 * (first + i) + j;

    /* A peer gets our part of the columns that become its rows. */
    MPI_Type_vector(rows, 1, N, MPI_DOUBLE, &strided);
    MPI_Type_create_resized(strided, 0, sizeof(double), &column);
    MPI_Type_commit(&column);
    for (int peer = 0; peer < size; peer++) {
        displs[peer] = first_row(peer, size);
        counts[peer] = first_row(peer + 1, size) - displs[peer];
        rdispls[peer] = rows * displs[peer];
        recvcounts[peer] = rows * counts[peer];
    }
    check(NBC_Ialltoallv(band, counts, displs, column, arrived, recvcounts, rdispls, MPI_DOUBLE,
                         MPI_COMM_WORLD, &handle));
    MPI_Type_free(&column);
    MPI_Type_free(&strided);
    check(NBC_Wait(&handle, MPI_STATUS_IGNORE));

    for (int peer = 0; peer < size; peer++)
        for (int k = 0; k < recvcounts[peer]; k++) {
            const int i = k / counts[peer], j = displs[peer] + k % counts[peer];

            band[i][j] = arrived[rdispls[peer] + k];
            right &= band[i][j] == 1000 * j + first + i;
        }
    right = all_agree(right);
    if (rank == 0)
        printf("transposed %d x %d on %d ranks: %s\n", N, N, size, right ? "ok" : "WRONG");
    free(counts);
    free(displs);
    free(recvcounts);
    free(rdispls);
    MPI_Finalize();
    return !right;
}
