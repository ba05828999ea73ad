/* Forests as Fortran 77 subroutines. A forest is an INTEGER, and indices count from 0 as in C. */
#include "coll/calls.h"
#include "fortran/convert.h"

#include <pthread.h>
#include <stdlib.h>

enum { FOREST_NULL = -1 };

/* Forest i is table[i - 1], so that an INTEGER that was never set is likely to be none. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static NBC_Forest *table;
static int table_size;

static NBC_Forest look_up(MPI_Fint forest, bool forget)
{
    NBC_Forest found = NULL;

    pthread_mutex_lock(&mutex);
    if (forest >= 1 && forest <= table_size) {
        found = table[forest - 1];
        table[forest - 1] = forget ? NULL : found;
    }
    pthread_mutex_unlock(&mutex);
    return found;
}

static int enter(int result, NBC_Forest *made, MPI_Fint *forest)
{
    int place = 0;

    *forest = FOREST_NULL;
    if (result)
        return result;
    pthread_mutex_lock(&mutex);
    while (place < table_size && table[place])
        place++;

    NBC_Forest *room =
        place < table_size ? table : realloc(table, (size_t)(place + 1) * sizeof(NBC_Forest));

    if (room) {
        table = room;
        table[place] = *made;
        table_size += place == table_size;
        *forest = place + 1;
    }
    pthread_mutex_unlock(&mutex);
    if (room)
        return NBC_OK;
    NBC_Forest_free(made);
    return NBC_Set_error(NBC_OOR, "NBC_Forest_create", "out of memory");
}

/* MPI_BOTTOM stands for a `leaf_index` of NULL. */
SUBROUTINE(forest_create, const MPI_Fint *nroots, const MPI_Fint *nleaves, MPI_Fint *leaf_index,
           const MPI_Fint *root_rank, const MPI_Fint *root_index, const MPI_Fint *comm,
           MPI_Fint *forest, MPI_Fint *ierr)
{
    NBC_Forest made;

    *ierr = enter(NBC_Forest_create(*nroots, *nleaves, FROM_IN(leaf_index), root_rank, root_index,
                                    MPI_Comm_f2c(*comm), &made),
                  &made, forest);
}

SUBROUTINE(forest_create_rows, const MPI_Fint *nrows, const MPI_Fint *npeers, const MPI_Fint *peers,
           const MPI_Fint *sendcounts, const MPI_Fint *send_rows, const MPI_Fint *recvcounts,
           const MPI_Fint *recv_rows, const MPI_Fint *comm, MPI_Fint *forest, MPI_Fint *ierr)
{
    NBC_Forest made;

    *ierr = enter(NBC_Forest_create_rows(*nrows, *npeers, peers, sendcounts, send_rows, recvcounts,
                                         recv_rows, MPI_Comm_f2c(*comm), &made),
                  &made, forest);
}

SUBROUTINE(forest_free, MPI_Fint *forest, MPI_Fint *ierr)
{
    NBC_Forest found = look_up(*forest, true);

    *ierr = NBC_Forest_free(&found);
    *forest = FOREST_NULL;
}

#define OPERATION(name)                                                                       \
    SUBROUTINE(i##name, NBC_ARGS_##name(PARAMETER) const MPI_Fint *forest, MPI_Fint *request, \
               MPI_Fint *ierr)                                                                \
    {                                                                                         \
        START(I##name, name, look_up(*forest, false));                                        \
    }

NBC_FOREST_CALLS(OPERATION)

SUBROUTINE(forest_degrees, const MPI_Fint *forest, MPI_Fint *degrees, MPI_Fint *ierr)
{
    *ierr = NBC_Forest_degrees(look_up(*forest, false), degrees);
}

SUBROUTINE(forest_neighbors_count, const MPI_Fint *forest, MPI_Fint *nroot_ranks,
           MPI_Fint *nleaf_ranks, MPI_Fint *ierr)
{
    *ierr = NBC_Forest_neighbors_count(look_up(*forest, false), nroot_ranks, nleaf_ranks);
}

SUBROUTINE(forest_neighbors, const MPI_Fint *forest, MPI_Fint *root_ranks, MPI_Fint *leaf_ranks,
           MPI_Fint *ierr)
{
    *ierr = NBC_Forest_neighbors(look_up(*forest, false), root_ranks, leaf_ranks);
}

SUBROUTINE(forest_get_counter, const MPI_Fint *forest, const MPI_Fint *counter, uint64_t *value,
           MPI_Fint *ierr)
{
    *ierr = NBC_Forest_get_counter(look_up(*forest, false), *counter, value);
}
