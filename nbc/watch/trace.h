/* The trace of operations, rounds and messages, in Chrome's format. */
#pragma once

#include "nbc/engine/engine.h"

/* Starts out all zero. */
typedef struct {
    nbc_observer observer;
    FILE *file; /* NULL while there is no trace */
    int rank;
    int64_t clock_offset;
    uint64_t most_bytes;
} nbc_trace;

/* Opens this rank's file if the settings ask for one. */
void nbc_trace_open(nbc_trace *t, nbc_engine *engine);
void nbc_trace_close(nbc_trace *t);

/* For a forked child, whose exit would write its copy of the buffer to the parent's file. */
void nbc_trace_abandon(nbc_trace *t);
