C     Pi by the midpoint rule, from Fortran 77.
      PROGRAM PI
      IMPLICIT NONE
      INCLUDE 'mpif.h'
      INCLUDE 'nbcf.h'
      INTEGER N, I, RANK, NRANKS, REQ, IERR
      PARAMETER (N = 100000)
      DOUBLE PRECISION PART, TOTAL
      CHARACTER*200 WHY

      CALL MPI_INIT(IERR)
      CALL MPI_COMM_RANK(MPI_COMM_WORLD, RANK, IERR)
      CALL MPI_COMM_SIZE(MPI_COMM_WORLD, NRANKS, IERR)
      PART = 0
      DO 10 I = RANK, N - 1, NRANKS
         PART = PART + 4D0 / N / (1 + ((I + 0.5D0) / N)**2)
   10 CONTINUE
      CALL NBC_IREDUCE(PART, TOTAL, 1, MPI_DOUBLE_PRECISION, MPI_SUM,
     &                 0, MPI_COMM_WORLD, REQ, IERR)
      IF (IERR .EQ. NBC_OK) CALL NBC_WAIT(REQ, IERR)
      IF (IERR .NE. NBC_OK) THEN
         CALL NBC_LAST_ERROR(WHY)
         PRINT *, WHY
         STOP 1
      END IF
      IF (RANK .EQ. 0) THEN
         IF (ABS(TOTAL - 4 * ATAN(1D0)) .GT. 1D-9) STOP 1
         PRINT '(A, F12.10, A)', 'pi is ', TOTAL, ': ok'
      END IF
      CALL MPI_FINALIZE(IERR)
      END
