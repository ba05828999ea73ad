/* Pipelined conjugate gradients (Ghysels and Vanroose) for a Poisson problem on bands of rows.
 * Each iteration has one allreduce, which runs behind the product with the matrix. */
#include "example.h"

#include <math.h>

enum { ROWS = 24, COLUMNS = 64, POINTS = ROWS * COLUMNS, MOST_ITERATIONS = 2000 };

static MPI_Comm line;
static int rank, size;

static void apply_rows(double *y, const double *x, double halo[2][COLUMNS], int first, int end)
{
    for (int k = first * COLUMNS; k < end * COLUMNS; k++) {
        const int i = k / COLUMNS, j = k % COLUMNS;

        y[k] = 4 * x[k] - (j > 0 ? x[k - 1] : 0) - (j < COLUMNS - 1 ? x[k + 1] : 0) -
               (i > 0 ? x[k - COLUMNS] : halo[0][j]) - (i < ROWS - 1 ? x[k + COLUMNS] : halo[1][j]);
    }
}

/* y = A x, with the inner rows done while the outer ones travel. */
static void apply(double *y, const double *x)
{
    static const int counts[] = {COLUMNS, COLUMNS}, outer_rows[] = {0, POINTS - COLUMNS},
                     halos[] = {0, COLUMNS};
    double halo[2][COLUMNS] = {{0}};
    NBC_Handle handle;

    check(NBC_Ineighbor_alltoallv(x, counts, outer_rows, MPI_DOUBLE, halo, counts, halos,
                                  MPI_DOUBLE, line, &handle));
    apply_rows(y, x, halo, 1, ROWS - 1);
    check(NBC_Wait(&handle, MPI_STATUS_IGNORE));
    apply_rows(y, x, halo, 0, 1);
    apply_rows(y, x, halo, ROWS - 1, ROWS);
}

static double dot(const double *a, const double *b)
{
    double sum = 0;

    for (int k = 0; k < POINTS; k++)
        sum += a[k] * b[k];
    return sum;
}

/* `r` begins as the right-hand side. Recurrences keep w = A r, s = A p and z = A s. */
static int solve(double *x, double *r)
{
    static double p[POINTS], s[POINTS], w[POINTS], z[POINTS], q[POINTS];
    double dots[2], alpha = 1, previous = 1;
    NBC_Handle reduction;
    int iteration = 0;

    check(NBC_Allreduce_init(MPI_IN_PLACE, dots, 2, MPI_DOUBLE, MPI_SUM, line, MPI_INFO_NULL,
                             &reduction));
    for (apply(w, r); iteration < MOST_ITERATIONS; iteration++) {
        dots[0] = dot(r, r);
        dots[1] = dot(w, r);
        check(NBC_Start(&reduction));
        apply(q, w);
        check(NBC_Wait(&reduction, MPI_STATUS_IGNORE));
        if (dots[0] < 1e-16)
            break;

        const double beta = iteration ? dots[0] / previous : 0;

        alpha = dots[0] / (dots[1] - beta * dots[0] / alpha);
        previous = dots[0];
        for (int k = 0; k < POINTS; k++) {
            z[k] = q[k] + beta * z[k];
            s[k] = w[k] + beta * s[k];
            p[k] = r[k] + beta * p[k];
            x[k] += alpha * p[k];
            r[k] -= alpha * s[k];
            w[k] -= alpha * z[k];
        }
    }
    check(NBC_Request_free(&reduction));
    return iteration;
}

int main(int argc, char **argv)
{
    static double known[POINTS], b[POINTS], x[POINTS];
    int right = 1;

    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){0}, 0, &line);
    MPI_Comm_rank(line, &rank);
    for (int k = 0; k < POINTS; k++)
        known[k] = sin(0.01 * (rank * POINTS + k));
    apply(b, known);

    const int iterations = solve(x, b);

    for (int k = 0; k < POINTS; k++)
        right &= fabs(x[k] - known[k]) < 1e-6;
    right = all_agree(right);
    if (rank == 0)
        printf("%d x %d unknowns in %d iterations: %s\n", size * ROWS, COLUMNS, iterations,
               right ? "ok" : "WRONG");
    MPI_Comm_free(&line);
    MPI_Finalize();
    return !right;
}
