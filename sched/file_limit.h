#pragma once

#include <stdint.h>
#include <sys/resource.h>

/* The most bytes that a file may hold. Going past it is no error, but a signal that kills. */
static inline uint64_t nbc_file_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY};

    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur;
}
