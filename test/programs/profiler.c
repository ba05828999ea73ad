/* A tool that wraps the call which WRAPS names, and goes straight on to MPI. It does not include
 * mpi.h, so that one prototype can stand for all: arguments are integers and pointers. */
#ifndef WRAPS
#define WRAPS Wait
#endif

#define PARAMETERS (void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h)
#define WRAPPER(name)                               \
    int PMPI_##name PARAMETERS;                     \
    int MPI_##name PARAMETERS;                      \
    int MPI_##name PARAMETERS                       \
    {                                               \
        return PMPI_##name(a, b, c, d, e, f, g, h); \
    }
#define EXPANDED(name) WRAPPER(name)

EXPANDED(WRAPS)
