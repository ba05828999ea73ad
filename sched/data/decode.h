/* Asks MPI how a datatype was made, and makes its layout the same way. */
#pragma once

#include "sched/data/layout.h"
#include "sched/mpi/adapter.h"

/* Yields a new layout, and the type's combiner. */
nbc_fault nbc_decode(MPI_Datatype type, nbc_layout **layout, int *combiner);
