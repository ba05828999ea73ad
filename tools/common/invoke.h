/* Calls any collective by its number, from one record of arguments. */
#pragma once

#include "coll/coll.h"

#include <nbc.h>

/* Fields as coll/calls.h names them: a reduction's count and type, and a broadcast's buffer, are in
 * `recv`. */
typedef struct {
    struct invoke_side {
        void *buf;
        int count;
        MPI_Datatype type;
        int *counts, *displs;
        MPI_Aint *wide_displs;
        MPI_Datatype *types;
    } send, recv;
    MPI_Op op;
    int root, direction, disp;
    MPI_Comm comm;
} invoke_args;

#define INVOKE_ARGUMENT(kind, name, field) a->field,

int invoke_start(nbc_collective_id id, const invoke_args *a, NBC_Handle *handle);
int invoke_init(nbc_collective_id id, const invoke_args *a, MPI_Info info, NBC_Handle *handle);
