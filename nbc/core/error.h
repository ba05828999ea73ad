/* Errors. The place that finds one describes it, and the entry point puts its own name in front.
 * The text goes to the calling thread's last error. Each function returns the result code. */
#ifndef NBC_NBC_ERROR_H
#define NBC_NBC_ERROR_H

#include "sched/base.h"

#include <nbc.h>

NBC_COLD NBC_PRINTF(2) int nbc_error(int code, const char *format, ...);

/* "<subject>: <the fault's description>" */
NBC_COLD int nbc_error_from_fault(nbc_fault fault, const char *subject);

/* "<call> failed: <MPI's description of its code>" */
NBC_COLD int nbc_error_from_mpi(int mpi_error, const char *call);

NBC_COLD int nbc_error_in(const char *call, int code);

/* These two name the call themselves. */
NBC_COLD int nbc_error_null(const char *call, const char *argument);
int nbc_check_handles(const char *call, int count, const NBC_Handle handles[]);

static inline int nbc_return(const char *call, int code)
{
    return code == NBC_OK ? code : nbc_error_in(call, code);
}

/* A notice for the user, as one line on stderr. */
NBC_COLD NBC_PRINTF(1) void nbc_warn(const char *format, ...);

/* Adds to the text in a buffer of NBC_MESSAGE_CHARS, as far as it fits. */
NBC_PRINTF(2) void nbc_append(char *text, const char *format, ...);

/* Makes NBC_name a weak alias of PNBC_name, which the same file defines. */
#define NBC_DEFINE_TWIN(name) \
    extern __typeof__(PNBC_##name) NBC_##name __attribute__((weak, alias("PNBC_" #name)))

#endif
