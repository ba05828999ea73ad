/* What libnbc offers to libnbc-mpi beyond the public calls. Both are built together, and nobody
 * else may rely on these. Sharing one engine lets MPI's calls advance a program's NBC_ operations
 * too. */
#ifndef NBC_NBC_LAYER_H
#define NBC_NBC_LAYER_H

#include "nbc/core/call.h"
#include "nbc/drive/progress.h"

/* May come before MPI_Init. */
NBC_PUBLIC bool NBC_Layer_wants_thread(void);

/* Collective and blocking, for a communicator that was just made: sets it up on `twin`, a copy that
 * it takes over. Only such a communicator is served. */
NBC_PUBLIC int NBC_Layer_adopt(MPI_Comm comm, MPI_Comm twin);

/* The communicators that are adopted and not yet released. */
NBC_PUBLIC int NBC_Layer_adopted(void);

/* Starts or initialises the call, or returns NBC_NOT_IMPLEMENTED on all ranks if it is MPI's to do.
 */
NBC_PUBLIC int NBC_Layer_launch(const char *name, MPI_Comm comm, bool persistent,
                                const nbc_call *call, NBC_Handle *handle);

/* Whether any operation is in flight. */
NBC_PUBLIC bool NBC_Layer_busy(void);

/* Whether a wait for the handle would wait. It makes no pass. */
NBC_PUBLIC bool NBC_Layer_pending(NBC_Handle handle);

/* One round of a wait for something else. */
NBC_PUBLIC void NBC_Layer_pause(nbc_backoff *backoff);

#endif
