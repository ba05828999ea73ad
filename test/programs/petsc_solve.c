/* Solves a tridiagonal system with PETSc, by the method that the command line names. */
#if __has_include(<petscksp.h>)
#include <petscksp.h>

enum { N = 2000 };

int main(int argc, char **argv)
{
    PetscInt first, end;
    PetscReal error;
    Vec known, b, x;
    KSP solver;
    Mat a;

    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(
        MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, N, N, 3, NULL, 2, NULL, &a));
    PetscCall(MatGetOwnershipRange(a, &first, &end));
    for (PetscInt row = first; row < end; row++)
        for (PetscInt column = PetscMax(0, row - 1); column <= PetscMin(N - 1, row + 1); column++)
            PetscCall(MatSetValue(a, row, column, row == column ? 2.01 : -1, INSERT_VALUES));
    PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatCreateVecs(a, &x, &b));
    PetscCall(VecDuplicate(x, &known));
    PetscCall(VecSet(known, 1));
    PetscCall(MatMult(a, known, b));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, a, a));
    PetscCall(KSPSetFromOptions(solver));
    PetscCall(KSPSolve(solver, b, x));
    PetscCall(VecAXPY(x, -1, known));
    PetscCall(VecNorm(x, NORM_INFINITY, &error));
    PetscCall(PetscFinalize());
    return error > 1e-6;
}
#endif
