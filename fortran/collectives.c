/* The collectives as Fortran 77 subroutines. */
#include "coll/calls.h"
#include "fortran/convert.h"

#define ID(name, Name) ID_##name,
enum { NBC_CALLS(ID) };

#define BODY(entry, name, ...)                                                              \
    {                                                                                       \
        __attribute__((unused)) const bool neighborly = ID_##name == ID_neighbor_alltoallw; \
        MPI_Comm c_comm = MPI_Comm_f2c(*comm);                                              \
        START(entry, name, __VA_ARGS__);                                                    \
    }

#define NONBLOCKING(subroutine, entry, name)                                                   \
    SUBROUTINE(subroutine, NBC_ARGS_##name(PARAMETER) const MPI_Fint *comm, MPI_Fint *request, \
               MPI_Fint *ierr)                                                                 \
    BODY(entry, name, c_comm)

#define BOTH_FORMS(name, Name)                                                                     \
    NONBLOCKING(i##name, I##name, name)                                                            \
    SUBROUTINE(name##_init, NBC_ARGS_##name(PARAMETER) const MPI_Fint *comm, const MPI_Fint *info, \
               MPI_Fint *request, MPI_Fint *ierr)                                                  \
    BODY(Name##_init, name, c_comm, MPI_Info_f2c(*info))

NBC_CALLS(BOTH_FORMS)

/* LibNBC's names. */
NONBLOCKING(ineighbor_xchg, Ineighbor_xchg, neighbor_alltoall)
NONBLOCKING(ineighbor_xchgv, Ineighbor_xchgv, neighbor_alltoallv)
NONBLOCKING(ibcast_inter, Ibcast_inter, bcast)
