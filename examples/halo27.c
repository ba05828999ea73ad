/* A collective that MPI has no call for: the halo of a 27-point stencil, in three phases.
 * Each phase sends on the halos that the earlier ones brought, so six messages do the work of 26.
 */
#include "example.h"

#include <nbc_sched.h>

enum { N = 6, FULL = N + 2 };

static MPI_Comm torus;
static int dims[3], coords[3];

/* The layer `index` across dimension `d`: whole in the earlier dimensions, inner in the later. */
static NBC_Span layer(int d, int index)
{
    int parts[3], starts[3];
    MPI_Datatype type;

    for (int i = 0; i < 3; i++) {
        parts[i] = i < d ? FULL : i == d ? 1 : N;
        starts[i] = i < d ? 0 : i == d ? index : 1;
    }
    MPI_Type_create_subarray(3, (int[]){FULL, FULL, FULL}, parts, starts, MPI_ORDER_C, MPI_DOUBLE,
                             &type);
    MPI_Type_commit(&type);
    return (NBC_Span){0, 0, 1, type};
}

static NBC_Sched record_exchange(void)
{
    NBC_Sched sched;

    check(NBC_Sched_create(1, &sched));
    for (int d = 0; d < 3; d++) {
        for (int disp = -1; disp <= 1; disp += 2) {
            NBC_Span face = layer(d, disp < 0 ? 1 : N), halo = layer(d, disp < 0 ? N + 1 : 0);
            int source, dest;

            MPI_Cart_shift(torus, d, disp, &source, &dest);
            NBC_Sched_send(sched, face, dest);
            NBC_Sched_recv(sched, halo, source);
            MPI_Type_free(&face.type);
            MPI_Type_free(&halo.type);
        }
        NBC_Sched_barrier(sched);
    }
    check(NBC_Sched_commit(sched)); /* reports any step that was refused */
    check(NBC_Sched_check(sched, torus));
    return sched;
}

/* A value that says where on the whole torus the point is, and whether it is this rank's own. */
static double value_at(int point, int field, int *inner)
{
    double value = 1 + field;

    *inner = 1;
    for (int d = 2; d >= 0; d--, point /= FULL) {
        const int index = point % FULL, length = N * dims[d];

        *inner &= index >= 1 && index <= N;
        value = 1000 * value + (coords[d] * N + index - 1 + length) % length;
    }
    return value;
}

int main(int argc, char **argv)
{
    static double fields[2][FULL * FULL * FULL];
    NBC_Handle handles[2];
    int rank, size, inner, right = 1;

    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 3, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 3, dims, (int[]){1, 1, 1}, 0, &torus);
    MPI_Comm_rank(torus, &rank);
    MPI_Cart_coords(torus, rank, 3, coords);

    NBC_Sched exchange = record_exchange();

    for (int f = 0; f < 2; f++) {
        for (int point = 0; point < FULL * FULL * FULL; point++) {
            const double value = value_at(point, f, &inner);

            fields[f][point] = inner ? value : 0;
        }
        check(NBC_Sched_start(exchange, (void *[]){fields[f]}, torus, &handles[f]));
    }
    check(NBC_Waitall(2, handles, MPI_STATUSES_IGNORE));
    for (int f = 0; f < 2; f++)
        for (int point = 0; point < FULL * FULL * FULL; point++)
            right &= fields[f][point] == value_at(point, f, &inner);
    right = all_agree(right);
    if (rank == 0)
        printf("faces, edges and corners of two fields on %d x %d x %d ranks: %s\n", dims[0],
               dims[1], dims[2], right ? "ok" : "WRONG");
    check(NBC_Sched_free(&exchange));
    MPI_Comm_free(&torus);
    MPI_Finalize();
    return !right;
}
