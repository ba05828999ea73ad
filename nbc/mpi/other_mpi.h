#ifndef NBC_MPI_OTHER_MPI_H
#define NBC_MPI_OTHER_MPI_H

/* Ends the process, with the reason. */
_Noreturn void layer_refuse_other_mpi(const char *path);

#endif
