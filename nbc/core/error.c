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

void nbc_describe_error(const char *format, ...)
{
    char text[NBC_MESSAGE_CHARS]; /* an argument may be the last error itself */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, sizeof text);
}

void nbc_describe_fault(nbc_fault fault, const char *subject)
{
    nbc_describe_error("%s: %s", subject,
                       fault == NBC_FAULT_MEMORY     ? "out of memory"
                       : fault == NBC_FAULT_SCHEDULE ? "a step is malformed"
                       : fault == NBC_FAULT_TYPE     ? "its layout cannot be decoded"
                                                     : "MPI failed on it");
}

void nbc_describe_mpi_error(int mpi_error, const char *call)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;

    PMPI_Error_string(mpi_error, text, &length);

    /* MPICH gives the class, and then a stack of calls, "name(line)...: text", down to the cause.
     */
    const int first = (int)strcspn(text, "\n");
    const char *last = strrchr(text, '\n'), *cause = last ? strstr(last, ": ") : NULL;
    const char *stack = strstr(text, ", error stack");

    nbc_describe_error("%s failed: %.*s%s", call, stack && cause ? (int)(stack - text) : first,
                       text, cause ? cause : "");
}

int NBC_Set_error(int code, const char *call, const char *message)
{
    return nbc_error(code, "%s: %s", call, message);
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
