/* The report of operations that stand still. */
#ifndef NBC_NBC_STALL_H
#define NBC_NBC_STALL_H

#include "sched/base.h"

/* Cheap enough for every idle pass: it looks at the operations a few times per NBC_STALL_SECONDS.
 * Needs the engine lock. */
NBC_OUTLINED void nbc_stall_watch(void);

#endif
