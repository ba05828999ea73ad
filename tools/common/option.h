/* Command lines. */
#pragma once

#include "nbc/api/tools.h"

#include <err.h>
#include <inttypes.h>

enum { USAGE_ERROR = 2 };

/* Ends the program unless `text` is a number in the range. */
static inline int64_t option_number(const char *option, const char *text, int64_t least,
                                    int64_t most)
{
    int64_t value;

    if (!nbc_parse_number(text, &value) || value < least || value > most)
        errx(USAGE_ERROR, "--%s has \"%s\", but accepts %" PRId64 " to %" PRId64, option, text,
             least, most);
    return value;
}
