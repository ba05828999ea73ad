/* From MPI datatypes to layouts. Each type is decoded once. A derived type keeps its layout as an
 * attribute, which dies with it, so a handle that MPI reuses never finds a stale one. */
#pragma once

#include "sched/data/layout.h"
#include "sched/mpi/adapter.h"

/* The layout lives as long as the type, unless it is retained. Needs the engine lock. */
nbc_fault nbc_layout_of(MPI_Datatype type, nbc_layout **layout);

/* The size of a predefined type with no holes that nbc_layout_of has seen; otherwise 0. */
int64_t nbc_plain_size(MPI_Datatype type);

/* Forgets the predefined types, and gives the attribute key back. */
void nbc_datatypes_release(void);
