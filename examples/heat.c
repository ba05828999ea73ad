/* The heat equation on the unit square, with cold edges, on a grid of ranks.
 * Usage: mpiexec -n 4 heat [PICTURE.ppm [POINTS-ALONG-A-SIDE [blocking]]] */
#include "example.h"

#include <math.h>
#include <string.h>

enum { USUAL_POINTS = 192, MOST_POINTS = 20000, STEPS = 1000, REPORT_EVERY = 250 };

#define PI 3.14159265358979323846

typedef struct {
    MPI_Comm grid;
    int rank, size, dims[2], coords[2];
    int n;             /* inner points along each side of the square */
    int rows, columns; /* of this rank's tile, which has a halo all round */
    int blocking;      /* wait for the halos at once, to see what overlap is worth */
    double dt;
    double *now, *next;
    MPI_Datatype column;
} plate;

static double *at(const plate *p, double *field, int row, int column)
{
    return &field[row * (p->columns + 2) + column];
}

/* Two modes, of which the finer decays faster. `row` and `column` count from the square's edge. */
static double analytic(const plate *p, int row, int column, double time)
{
    const double x = PI * column / (p->n + 1), y = PI * row / (p->n + 1);

    return sin(x) * sin(y) * exp(-2 * PI * PI * time) +
           sin(3 * x) * sin(2 * y) * exp(-13 * PI * PI * time);
}

static void open_plate(plate *p, int points)
{
    MPI_Comm_size(MPI_COMM_WORLD, &p->size);
    MPI_Dims_create(p->size, 2, p->dims);
    MPI_Cart_create(MPI_COMM_WORLD, 2, p->dims, (int[]){0, 0}, 0, &p->grid);
    MPI_Comm_rank(p->grid, &p->rank);
    MPI_Cart_coords(p->grid, p->rank, 2, p->coords);
    p->n = (points + p->size - 1) / p->size * p->size;
    p->rows = p->n / p->dims[0];
    p->columns = p->n / p->dims[1];
    p->dt = 0.2 / (p->n + 1) / (p->n + 1);
    p->now = zeroed((size_t)(p->rows + 2) * (size_t)(p->columns + 2), sizeof(double));
    p->next = zeroed((size_t)(p->rows + 2) * (size_t)(p->columns + 2), sizeof(double));
    MPI_Type_vector(p->rows, 1, p->columns + 2, MPI_DOUBLE, &p->column);
    MPI_Type_commit(&p->column);
    for (int i = 1; i <= p->rows; i++)
        for (int j = 1; j <= p->columns; j++)
            *at(p, p->now, i, j) =
                analytic(p, p->coords[0] * p->rows + i, p->coords[1] * p->columns + j, 0);
}

/* Beyond an edge nothing arrives, so those halos stay cold. */
static void start_halos(const plate *p, NBC_Handle halos[4])
{
    const int m = p->rows, n = p->columns;
    double *u = p->now;

    check(NBC_Icart_shift_xchg(at(p, u, m, 1), n, MPI_DOUBLE, at(p, u, 0, 1), n, MPI_DOUBLE, 0, 1,
                               p->grid, &halos[0]));
    check(NBC_Icart_shift_xchg(at(p, u, 1, 1), n, MPI_DOUBLE, at(p, u, m + 1, 1), n, MPI_DOUBLE, 0,
                               -1, p->grid, &halos[1]));
    check(NBC_Icart_shift_xchg(at(p, u, 1, n), 1, p->column, at(p, u, 1, 0), 1, p->column, 1, 1,
                               p->grid, &halos[2]));
    check(NBC_Icart_shift_xchg(at(p, u, 1, 1), 1, p->column, at(p, u, 1, n + 1), 1, p->column, 1,
                               -1, p->grid, &halos[3]));
}

/* Updates a rectangle of points, and returns the largest change. */
static double relax(const plate *p, int top, int bottom, int left, int right)
{
    const int down = p->columns + 2;
    double largest = 0;

    for (int i = top; i <= bottom; i++)
        for (int j = left; j <= right; j++) {
            const double *u = at(p, p->now, i, j),
                         change = 0.2 * (u[-1] + u[1] + u[-down] + u[down] - 4 * *u);

            *at(p, p->next, i, j) = *u + change;
            largest = fmax(largest, fabs(change));
        }
    return largest;
}

/* The interior needs no halo, so it is computed while the halos travel. */
static double step(plate *p)
{
    const int m = p->rows, n = p->columns;
    double *old = p->now;
    NBC_Handle halos[4];

    start_halos(p, halos);
    if (p->blocking)
        check(NBC_Waitall(4, halos, MPI_STATUSES_IGNORE));

    double change = relax(p, 2, m - 1, 2, n - 1);

    check(NBC_Waitall(4, halos, MPI_STATUSES_IGNORE));
    change = fmax(change, fmax(relax(p, 1, 1, 1, n), relax(p, m, m, 1, n)));
    change = fmax(change, fmax(relax(p, 1, m, 1, 1), relax(p, 1, m, n, n)));
    p->now = p->next;
    p->next = old;
    return change;
}

/* Each residual is reduced while the next steps run. */
static void solve(plate *p)
{
    for (int done = REPORT_EVERY; done <= STEPS; done += REPORT_EVERY) {
        const double mine = step(p) / p->dt;
        double residual = 0;
        NBC_Handle handle;

        check(NBC_Ireduce(&mine, &residual, 1, MPI_DOUBLE, MPI_MAX, 0, p->grid, &handle));
        for (int i = 1; i < REPORT_EVERY; i++)
            step(p);
        check(NBC_Wait(&handle, MPI_STATUS_IGNORE));
        if (p->rank == 0)
            printf("step %4d: residual %.4f\n", done - REPORT_EVERY + 1, residual);
    }
}

/* Returns all tiles, one after another, on rank 0. */
static double *gather(const plate *p)
{
    double *tiles = p->rank == 0 ? zeroed((size_t)p->n * (size_t)p->n, sizeof(double)) : NULL;
    MPI_Datatype tile;
    NBC_Handle handle;

    MPI_Type_vector(p->rows, p->columns, p->columns + 2, MPI_DOUBLE, &tile);
    MPI_Type_commit(&tile);
    check(NBC_Igather(at(p, p->now, 1, 1), 1, tile, tiles, p->rows * p->columns, MPI_DOUBLE, 0,
                      p->grid, &handle));
    MPI_Type_free(&tile);
    check(NBC_Wait(&handle, MPI_STATUS_IGNORE));
    return tiles;
}

/* Draws the field, warm in red and cool in blue, and returns its largest error. */
static double draw(const plate *p, const double *tiles, const char *path)
{
    FILE *picture = fopen(path, "wb");
    double error = 0;

    if (!picture)
        die("the picture cannot be written");
    fprintf(picture, "P6 %d %d 255\n", p->n, p->n);
    for (int i = 0; i < p->n; i++)
        for (int j = 0; j < p->n; j++) {
            const int owner = i / p->rows * p->dims[1] + j / p->columns;
            const double u = tiles[(owner * p->rows + i % p->rows) * p->columns + j % p->columns];
            const int pale = (int)(255 * (1 - fmin(1, fabs(u) / 1.3)));

            fprintf(picture, "%c%c%c", u > 0 ? 255 : pale, pale, u > 0 ? pale : 255);
            error = fmax(error, fabs(u - analytic(p, i + 1, j + 1, STEPS * p->dt)));
        }
    if (fclose(picture))
        die("the picture cannot be written");
    return error;
}

int main(int argc, char **argv)
{
    const char *path = argc > 1 ? argv[1] : "heat.ppm";
    const long points = argc > 2 ? strtol(argv[2], NULL, 10) : USUAL_POINTS;
    plate p = {.blocking = argc > 3 && strcmp(argv[3], "blocking") == 0};

    MPI_Init(&argc, &argv);
    if (points < USUAL_POINTS || points > MOST_POINTS)
        die("a side has from 192 to 20000 points");
    open_plate(&p, (int)points);

    const double start = MPI_Wtime();

    solve(&p);
    if (p.rank == 0)
        printf("%d steps in %.2f s\n", STEPS, MPI_Wtime() - start);

    double *tiles = gather(&p);
    const double error = tiles ? draw(&p, tiles, path) : 0;
    const int right = error < 1e-4;

    if (tiles)
        printf("%d x %d points on %d x %d ranks: largest error %.1e against the analytic solution: "
               "%s\nwrote %s\n",
               p.n, p.n, p.dims[0], p.dims[1], error, right ? "ok" : "WRONG", path);
    free(tiles);
    free(p.now);
    free(p.next);
    MPI_Type_free(&p.column);
    MPI_Comm_free(&p.grid);
    MPI_Finalize();
    return !right;
}
