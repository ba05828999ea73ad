/* The report of operations that stand still. */
#pragma once

#include "nbc/engine/engine.h"

typedef struct {
    nbc_observer observer;
    nbc_engine *engine;
    int64_t next_look;
} nbc_stall_watch;

/* It is told of every idle pass, and looks at the operations a few times per NBC_STALL_SECONDS. */
void nbc_stall_watch_start(nbc_stall_watch *watch, nbc_engine *engine);
