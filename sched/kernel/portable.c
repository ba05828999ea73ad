#define SET portable
#define TARGET
#define VECTOR_BYTES 16
#include "sched/kernel/loops.h"
