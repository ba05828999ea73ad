/* What the examples share. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <nbc.h>
#include <stdio.h>
#include <stdlib.h>

static inline _Noreturn void die(const char *why)
{
    fprintf(stderr, "%s\n", why);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

static inline void check(int result)
{
    if (result != NBC_OK)
        die(NBC_Last_error());
}

static inline void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory)
        die("out of memory");
    return memory;
}

/* Collective: whether every rank says yes. */
static inline int all_agree(int yes)
{
    NBC_Handle handle;

    check(NBC_Iallreduce(MPI_IN_PLACE, &yes, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD, &handle));
    check(NBC_Wait(&handle, MPI_STATUS_IGNORE));
    return yes;
}

#endif
