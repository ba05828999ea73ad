/* A C program around the Fortran code of unmodified.F90. */
#include <mpi.h>

void two_sums(void);

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    two_sums();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
