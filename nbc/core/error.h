/* Errors. The place that finds one describes it, and the entry point puts its own name in front.
 * The text becomes the calling thread's last error. Each nbc_error call yields its result inline,
 * so that compilers and analysers can see that it is not NBC_OK. */
#ifndef NBC_NBC_ERROR_H
#define NBC_NBC_ERROR_H

#include "sched/base.h"

#include <nbc.h>

NBC_COLD NBC_PRINTF(1) void nbc_describe_error(const char *format, ...);
NBC_COLD void nbc_describe_fault(nbc_fault fault, const char *subject);
NBC_COLD void nbc_describe_mpi_error(int mpi_error, const char *call);

#define nbc_error(code, ...) (nbc_describe_error(__VA_ARGS__), (code))

static inline int nbc_error_from_fault(nbc_fault fault, const char *subject)
{
    nbc_describe_fault(fault, subject);
    return fault == NBC_FAULT_MEMORY     ? NBC_OOR
           : fault == NBC_FAULT_SCHEDULE ? NBC_BAD_SCHED
           : fault == NBC_FAULT_TYPE     ? NBC_DATATYPE_NOT_SUPPORTED
                                         : NBC_MPI_ERROR;
}

static inline int nbc_error_from_mpi(int mpi_error, const char *call)
{
    nbc_describe_mpi_error(mpi_error, call);
    return NBC_MPI_ERROR;
}

static inline int nbc_check_not_negative(int64_t value, const char *name)
{
    return value < 0 ? nbc_error(NBC_INVALID_PARAM, "%s is %lld, and must not be negative", name,
                                 (long long)value)
                     : NBC_OK;
}

static inline int nbc_check_not_null(const void *pointer, const char *name)
{
    return pointer ? NBC_OK : nbc_error(NBC_INVALID_PARAM, "%s is NULL", name);
}

/* `index` is that of an array's element, or -1. */
static inline int nbc_check_below(int value, int end, const char *name, int index)
{
    if (value >= 0 && value < end)
        return NBC_OK;
    return index < 0 ? nbc_error(NBC_INVALID_PARAM, "%s is %d, but must be from 0 to %d", name,
                                 value, end - 1)
                     : nbc_error(NBC_INVALID_PARAM, "%s[%d] is %d, but must be from 0 to %d", name,
                                 index, value, end - 1);
}

/* The way out of an entry point. */
static inline int nbc_return(const char *call, int code)
{
    return code == NBC_OK ? code : nbc_error(code, "%s: %s", call, NBC_Last_error());
}

/* These two name the call themselves. */
static inline int nbc_error_null(const char *call, const char *argument)
{
    return nbc_return(call, nbc_check_not_null(NULL, argument));
}

static inline int nbc_check_handles(const char *call, int count, const NBC_Handle handles[])
{
    return nbc_return(call, count > 0 ? nbc_check_not_null(handles, "handles")
                                      : nbc_check_not_negative(count, "count"));
}

/* A notice for the user, as one line on stderr. */
NBC_COLD NBC_PRINTF(1) void nbc_warn(const char *format, ...);

/* Adds to the text in a buffer of NBC_MESSAGE_CHARS, as far as it fits. */
NBC_PRINTF(2) void nbc_append(char *text, const char *format, ...);

/* Makes NBC_name a weak alias of PNBC_name, which the same file defines. */
#define NBC_DEFINE_TWIN(name) \
    extern __typeof__(PNBC_##name) NBC_##name __attribute__((weak, alias("PNBC_" #name)))

#endif
