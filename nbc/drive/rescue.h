/* The drop-in layer's thread, which advances operations only when nobody else does: when the
 * program is blocked in a call that the layer cannot see into. Neither call may be made with the
 * lock held. */
#pragma once

#include "nbc/engine/engine.h"

#include <semaphore.h>

/* Starts out all zero. The caller sets the first two before the start. */
typedef struct {
    bool mpi_has_hook; /* MPI advances us from its own waits */
    bool level_raised; /* MPI_THREAD_MULTIPLE is the drop-in layer's wish, and not the program's */
    nbc_engine *engine;
    pthread_t thread;
    sem_t wakeup;
    atomic_bool stopping;
    bool started;
    int64_t user_op_due_since;
} nbc_rescue_thread;

/* Returns whether it, or the progress thread in its place, is running. */
bool nbc_rescue_start(nbc_rescue_thread *t, nbc_engine *engine);

void nbc_rescue_stop(nbc_rescue_thread *t);
