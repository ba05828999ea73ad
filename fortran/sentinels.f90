! MPI_IN_PLACE and its kin are variables whose addresses only Fortran knows, and mpi_f08 may have a
! set of its own. This shows both sets to the C side.
subroutine nbc_show_sentinels() bind(C)
    implicit none
    interface
        subroutine note(set, in_place, bottom, unweighted, empty) bind(C, name="nbc_note_sentinels")
            use, intrinsic :: iso_c_binding, only: c_int
            integer(c_int), value :: set
            !GCC$ ATTRIBUTES NO_ARG_CHECK :: in_place, bottom, unweighted, empty
            type(*), dimension(*) :: in_place, bottom, unweighted, empty
        end subroutine
    end interface

    call show_classic()
    call show_f08()
contains
    subroutine show_classic()
        use mpi
        call note(0, MPI_IN_PLACE, MPI_BOTTOM, MPI_UNWEIGHTED, MPI_WEIGHTS_EMPTY)
    end subroutine

    subroutine show_f08()
        use mpi_f08
        call note(1, MPI_IN_PLACE, MPI_BOTTOM, MPI_UNWEIGHTED, MPI_WEIGHTS_EMPTY)
    end subroutine
end subroutine
