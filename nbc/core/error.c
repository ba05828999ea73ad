#include "nbc/core/error.h"

#include "sched/pmpi.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[NBC_MESSAGE_CHARS];

const char *NBC_Error_string(int code)
{
#define DESCRIBE(name, code, text) [name] = #name ": " text,
    static const char *const texts[] = {NBC_RESULTS(DESCRIBE)};

    return code >= 0 && code < NBC_COUNT(texts) ? texts[code] : "not a result of nbc";
}

const char *NBC_Last_error(void)
{
    return last_error;
}

int nbc_error(int code, const char *format, ...)
{
    char text[NBC_MESSAGE_CHARS]; /* an argument may be the last error itself */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, sizeof text);
    return code;
}

int nbc_error_from_fault(nbc_fault fault, const char *subject)
{
    static const struct {
        int code;
        const char *text;
    } faults[] = {
        [NBC_FAULT_MEMORY] = {NBC_OOR, "out of memory"},
        [NBC_FAULT_SCHEDULE] = {NBC_BAD_SCHED, "a step is malformed"},
        [NBC_FAULT_TYPE] = {NBC_DATATYPE_NOT_SUPPORTED, "its layout cannot be decoded"},
        [NBC_FAULT_OP] = {NBC_OP_NOT_SUPPORTED, "the op does not apply"},
        [NBC_FAULT_MPI] = {NBC_MPI_ERROR, "MPI refused a query about it"},
        [NBC_FAULT_TRUNCATED] = {NBC_TRUNCATED, "the data is longer than its buffer"},
    };

    return nbc_error(faults[fault].code, "%s: %s", subject, faults[fault].text);
}

int nbc_error_from_mpi(int mpi_error, const char *call)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;

    PMPI_Error_string(mpi_error, text, &length);
    text[strcspn(text, "\n")] = '\0';
    return nbc_error(NBC_MPI_ERROR, "%s failed: %s", call, text);
}

int NBC_Set_error(int code, const char *call, const char *message)
{
    return nbc_error(code, "%s: %s", call, message);
}

int nbc_error_in(const char *call, int code)
{
    return NBC_Set_error(code, call, last_error);
}

int nbc_error_null(const char *call, const char *argument)
{
    return nbc_error(NBC_INVALID_PARAM, "%s: %s is NULL", call, argument);
}

int nbc_check_handles(const char *call, int count, const NBC_Handle handles[])
{
    if (count < 0)
        return nbc_error(NBC_INVALID_PARAM, "%s: count is %d, and must not be negative", call,
                         count);
    return count > 0 && !handles ? nbc_error_null(call, "handles") : NBC_OK;
}

void nbc_warn(const char *format, ...)
{
    char text[2 * NBC_MESSAGE_CHARS];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *c = text; *c; c++) /* names and values come from outside */
        if ((unsigned char)*c < ' ')
            *c = '?';
    fprintf(stderr, "nbc: %s\n", text);
}

void nbc_append(char *text, const char *format, ...)
{
    const size_t used = strlen(text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + used, NBC_MESSAGE_CHARS - used, format, arguments);
    va_end(arguments);
}
