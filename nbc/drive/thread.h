/* The progress thread. Neither call may be made with the lock held. */
#pragma once

#include "nbc/engine/engine.h"

/* Starts out all zero. */
typedef struct {
    nbc_engine *engine;
    pthread_t thread;
    pthread_cond_t woken;
    bool started, stopping;
} nbc_progress_thread;

/* Starts it if the settings ask for it and MPI allows it. */
void nbc_thread_start(nbc_progress_thread *t, nbc_engine *engine, bool allowed);

void nbc_thread_stop(nbc_progress_thread *t);
