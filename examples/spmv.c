/* A sparse matrix times a vector, with the rows dealt to the ranks. The entries of x that other
 * ranks own are leaves of a forest, and travel while the local part is multiplied. */
#include "example.h"

enum { ROWS = 500, PER_ROW = 5, ENTRIES = ROWS * PER_ROW };

static int rank, size;

/* Three diagonals, and two entries far away. */
static int global_column(int row, int k)
{
    const int n = size * ROWS;

    return (k < 3 ? row + n + k - 1 : row * (k == 3 ? 7 : 13) + 1) % n;
}

static double x_at(int column)
{
    return column % 17 - 8;
}

/* Adds the entries whose local columns lie in the range. Entry k of each row has the value k + 1.
 */
static void multiply(double *y, const int *columns, const double *x, int first, int end)
{
    for (int e = 0; e < ENTRIES; e++)
        if (columns[e] >= first && columns[e] < end)
            y[e / PER_ROW] += (e % PER_ROW + 1) * x[columns[e]];
}

int main(int argc, char **argv)
{
    static int columns[ENTRIES], ghost_place[ENTRIES], owner[ENTRIES], place_there[ENTRIES];
    static double x[ROWS + ENTRIES], y[ROWS]; /* ghosts follow the entries that this rank owns */
    int nghosts = 0, right = 1;
    NBC_Forest ghosts;
    NBC_Handle handle;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int e = 0; e < ENTRIES; e++) {
        const int column = global_column(rank * ROWS + e / PER_ROW, e % PER_ROW);

        columns[e] = column % ROWS;
        if (column / ROWS != rank) {
            owner[nghosts] = column / ROWS;
            place_there[nghosts] = column % ROWS;
            columns[e] = ghost_place[nghosts] = ROWS + nghosts;
            nghosts++;
        }
    }
    check(
        NBC_Forest_create(ROWS, nghosts, ghost_place, owner, place_there, MPI_COMM_WORLD, &ghosts));
    for (int i = 0; i < ROWS; i++)
        x[i] = x_at(rank * ROWS + i);

    check(NBC_Iforest_bcast(x, MPI_DOUBLE, x, MPI_DOUBLE, MPI_REPLACE, ghosts, &handle));
    multiply(y, columns, x, 0, ROWS);
    check(NBC_Wait(&handle, MPI_STATUS_IGNORE));
    multiply(y, columns, x, ROWS, ROWS + nghosts);

    for (int i = 0; i < ROWS; i++) {
        for (int k = 0; k < PER_ROW; k++)
            y[i] -= (k + 1) * x_at(global_column(rank * ROWS + i, k));
        right &= y[i] == 0;
    }
    right = all_agree(right);
    if (rank == 0)
        printf("%d rows, with %d ghosts on rank 0: %s\n", size * ROWS, nghosts,
               right ? "ok" : "WRONG");
    check(NBC_Forest_free(&ghosts));
    MPI_Finalize();
    return !right;
}
