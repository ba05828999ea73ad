/* The trace of operations, rounds and messages, in Chrome's format. It needs the engine lock. */
#ifndef NBC_NBC_TRACE_H
#define NBC_NBC_TRACE_H

#include "nbc/core/op.h"

/* NULL while there is no trace; the calls for operations are made only if it is set. */
extern FILE *nbc_tracing;

/* Opens this rank's file if the settings ask for one. */
void nbc_trace_open(void);
void nbc_trace_close(void);

NBC_COLD void nbc_trace_begin(nbc_op *op);
NBC_COLD void nbc_trace_end(const nbc_op *op);

#endif
