# NBC_PROG_MPICC
# Makes MPI's wrapper the C compiler. It must come before anything that needs a compiler.
AC_DEFUN([NBC_PROG_MPICC], [
AC_ARG_VAR([MPICC], [MPI's C compiler wrapper; MPICH's is preferred])
AC_ARG_VAR([MPIFC], [MPI's Fortran compiler wrapper; by default the one beside MPICC])
AC_ARG_VAR([MPIEXEC], [MPI's launcher, for the tests; by default the one beside MPICC])
AC_CHECK_PROGS([MPICC], [mpicc.mpich mpicc])
AS_IF([! command -v "${MPICC%% *}" >/dev/null],
      [AC_MSG_ERROR([no MPI compiler wrapper "$MPICC"; install the package libmpich-dev, or set MPICC])])
CC=$MPICC
# AC_PROG_CC runs a program, and those of SimGrid's wrapper otherwise run only in its simulator.
export SMPI_PRETEND_CC=1
])

# NBC_MPI_SIBLING(VARIABLE, NAME)
# Unless it is set, VARIABLE becomes the path of MPICC with NAME in the place of mpicc.
AC_DEFUN([NBC_MPI_SIBLING], [
AS_IF([test -z "$$1"], [$1=`echo "${MPICC%% *}" | sed 's|mpicc\([[^/]]*\)$|$2\1|'`])
])

# NBC_MPI_REQUIRE_SAME(VARIABLE, TEST-FOR-OPEN-MPI)
# Refuses a tool of Open MPI beside the C wrapper of another MPI, and the reverse.
AC_DEFUN([NBC_MPI_REQUIRE_SAME], [
AS_IF([$2], [nbc_theirs=yes], [nbc_theirs=no])
AS_IF([test $nbc_theirs != $nbc_open_mpi],
      [AC_MSG_ERROR([$1 ($$1) and MPICC ($MPICC) belong to different MPIs; set both to one MPI's])])
])

# NBC_CHECK_MPI
AC_DEFUN([NBC_CHECK_MPI], [
AS_UNSET([SMPI_PRETEND_CC])
AC_CHECK_FUNC([PMPI_Comm_idup], [],
              [AC_MSG_ERROR([$MPICC does not link MPI 3 programs; install the package libmpich-dev])])
AC_CHECK_DECL([OPEN_MPI], [nbc_open_mpi=yes], [nbc_open_mpi=no], [[#include <mpi.h>]])
AC_CHECK_DECL([SMPI_SHARED_MALLOC], [nbc_simulated=yes], [nbc_simulated=no], [[#include <mpi.h>]])
AM_CONDITIONAL([SIMULATED], [test $nbc_simulated = yes])
AS_IF([test $nbc_simulated = yes], [: "${MPIEXEC:=smpirun}"])
NBC_MPI_SIBLING([MPIEXEC], [mpiexec])
AS_IF([command -v "${MPIEXEC%% *}" >/dev/null],
      [NBC_MPI_REQUIRE_SAME([MPIEXEC], [$MPIEXEC --version 2>&1 | grep -Eiq 'open.?(mpi|rte)'])],
      [AC_MSG_WARN([no launcher "$MPIEXEC"; the tests need the package mpich, or MPIEXEC])])
])
