/* MPI's predefined types and ops, in the kernels' terms. */
#pragma once

#include "sched/data/signature.h"
#include "sched/kernel/kernel.h"
#include "sched/mpi/adapter.h"

typedef struct nbc_basic {
    nbc_element element;
    int bytes;          /* packed */
    unsigned operators; /* a bit for each nbc_operator that MPI defines on it */
} nbc_basic;

/* For a predefined type of `bytes`. NULL if no op applies to it. */
const nbc_basic *nbc_basic_of(MPI_Datatype type, int64_t bytes);

/* For a predefined type of `bytes`. */
nbc_signature nbc_signature_of(MPI_Datatype type, int64_t bytes);

/* The predefined type that stands behind a Fortran kind of the given combiner and precision. */
MPI_Datatype nbc_basic_for_kind(int combiner, int64_t precision, int64_t bytes);

/* NBC_NOPERATORS for any other op. */
nbc_operator nbc_operator_of(MPI_Op op);

const char *nbc_operator_name(nbc_operator code);
