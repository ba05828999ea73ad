#include "sched/base.h"

#ifdef __x86_64__
#define SET avx2
#define TARGET __attribute__((target("avx2")))
#define VECTOR_BYTES 32
#include "sched/kernel/loops.h"
#endif
