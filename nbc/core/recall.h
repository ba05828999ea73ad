/* Recent calls, remembered by their arguments, so that a repeat skips the checks, the shape and the
 * cache's hashing. Only calls on predefined types and ops qualify: their handles never come to mean
 * something else. Buffers are not remembered. It needs the engine lock. */
#ifndef NBC_NBC_RECALL_H
#define NBC_NBC_RECALL_H

#include "nbc/core/call.h"

/* nbc_describe_call for a call that is not persistent. */
nbc_describer nbc_recall_or_describe;

/* nbc_launch for a nonblocking collective. Unlike the rest, it takes the engine lock itself. */
int nbc_launch_call(const char *name, MPI_Comm comm, const nbc_call *call, NBC_Handle *handle);

/* For when something changes that a call's arguments do not show. */
void nbc_recall_forget(const nbc_comm *comm);

#endif
