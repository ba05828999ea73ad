! A program that knows nothing of nbc. BINDING is 1 for mpif.h, 2 for `use mpi` and 3 for mpi_f08.
subroutine two_sums() bind(C)
#if BINDING == 2
    use mpi
#elif BINDING == 3
    use mpi_f08
#endif
    implicit none
#if BINDING == 1
    include 'mpif.h'
#endif
#if BINDING == 3
    type(MPI_Request) :: request
#else
    integer :: request
#endif
    integer, volatile :: values(100000)
    integer :: ranks, ierr

    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
    values = 1
    call MPI_Iallreduce(MPI_IN_PLACE, values, size(values), MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request, ierr)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
    call MPI_Allreduce(MPI_IN_PLACE, values, size(values), MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
    if (any(values /= ranks * ranks)) error stop 'wrong sum'
end subroutine

#ifndef C_MAIN
program unmodified
#if BINDING == 2
    use mpi
#elif BINDING == 3
    use mpi_f08
#endif
    implicit none
    interface
        subroutine two_sums() bind(C)
        end subroutine
    end interface
    integer :: ierr

    call MPI_Init(ierr)
    call two_sums()
    call MPI_Finalize(ierr)
end program
#endif
