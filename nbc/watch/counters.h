#ifndef NBC_NBC_COUNTERS_H
#define NBC_NBC_COUNTERS_H

#include <stdio.h>

/* Needs the engine lock. */
void nbc_counters_print(FILE *stream);

#endif
