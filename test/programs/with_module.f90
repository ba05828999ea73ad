! The module nbc beside each of MPI's three Fortran bindings.
program with_module
    use mpi_f08, only: MPI_Init, MPI_Finalize
    implicit none

    call MPI_Init()
    call beside_mpif_h()
    call beside_use_mpi()
    call beside_mpi_f08()
    call MPI_Finalize()
end program

subroutine beside_mpif_h()
    use nbc
    implicit none
    include 'mpif.h'
    include 'with_module.inc'
end subroutine

subroutine beside_use_mpi()
    use mpi
    use nbc
    implicit none
    include 'with_module.inc'
end subroutine

subroutine beside_mpi_f08()
    use mpi_f08
    use nbc
    implicit none
    include 'with_module.inc'
end subroutine
