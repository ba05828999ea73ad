/* A memo of recent calls, by their arguments, so that a repeat skips the checks, the shape and the
 * cache's hashing. Only calls on predefined types and ops qualify: their handles never come to mean
 * something else. Buffers are not remembered. */
#pragma once

#include "nbc/call/call.h"

enum { NBC_MEMO_BITS = 6, NBC_MEMO_BLOCKS = 32 };

typedef struct {
    int64_t count;
    MPI_Datatype type;
    bool used;     /* the rank reads these arguments */
    bool in_place; /* its buffer was MPI_IN_PLACE */
    int nslots;
    int64_t extent; /* if blocks lie apart, and then `counts` is remembered too; otherwise 0 */
    int counts[NBC_MEMO_BLOCKS];
} nbc_memo_side;

typedef struct {
    uint64_t epoch; /* of the communicator */
    nbc_cache_ticket ticket;
    nbc_collective_id collective;
    int root, direction, disp;
    MPI_Op op;
    nbc_kernel *kernel; /* all that a predefined op needs of its reducer */
    int64_t unit;
    nbc_memo_side sides[2];
} nbc_memo_entry;

/* Starts out all zero. */
typedef struct {
    nbc_memo_entry entries[1 << NBC_MEMO_BITS];
} nbc_memo;

/* nbc_describe_call for a call that is not persistent. */
int nbc_describe_or_reuse(nbc_memo *memo, nbc_op *op, const nbc_call *call);
