#include "sched/memory/kind.h"

const nbc_memory_kind *const nbc_memory_kinds[] = {&nbc_host_memory, NULL};
