/* A Fortran program names none of the C functions, so a linker that drops unused libraries would
 * drop the layer. These give it a reason not to, and only pass the call on. MPI's own are out of
 * reach if they were loaded with RTLD_LOCAL, and the C function then does the same. */
#include "nbc/mpi/layer.h"

#include <dlfcn.h>

typedef void init_procedure(MPI_Fint *error);
typedef void init_thread_procedure(const MPI_Fint *required, MPI_Fint *provided, MPI_Fint *error);

NBC_PUBLIC init_procedure mpi_init_, mpi_init_f08_;
NBC_PUBLIC init_thread_procedure mpi_init_thread_, mpi_init_thread_f08_;

/* In mpi_f08 the error is optional. */
static void store(MPI_Fint *error, int value)
{
    if (error)
        *error = value;
}

static void init(const char *name, MPI_Fint *error)
{
    init_procedure *next = (init_procedure *)(uintptr_t)dlsym(RTLD_NEXT, name);

    if (next)
        next(error);
    else
        store(error, MPI_Init(NULL, NULL));
}

static void init_thread(const char *name, const MPI_Fint *required, MPI_Fint *provided,
                        MPI_Fint *error)
{
    init_thread_procedure *next = (init_thread_procedure *)(uintptr_t)dlsym(RTLD_NEXT, name);

    if (next)
        next(required, provided, error);
    else
        store(error, MPI_Init_thread(NULL, NULL, *required, provided));
}

void mpi_init_(MPI_Fint *error)
{
    init(__func__, error);
}

void mpi_init_f08_(MPI_Fint *error)
{
    init(__func__, error);
}

void mpi_init_thread_(const MPI_Fint *required, MPI_Fint *provided, MPI_Fint *error)
{
    init_thread(__func__, required, provided, error);
}

void mpi_init_thread_f08_(const MPI_Fint *required, MPI_Fint *provided, MPI_Fint *error)
{
    init_thread(__func__, required, provided, error);
}
