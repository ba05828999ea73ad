/* A transport and a kind of memory that the library knows nothing of. */
#pragma once

#include "sched/memory/kind.h"
#include "sched/transport/transport.h"

#include <stdlib.h>
#include <string.h>

extern const nbc_transport_ops delaying_transport;
extern const nbc_memory_kind late_memory;

/* Sends that left before an older one, and tasks that ended after they were first tested. */
extern long overtaking_sends, late_tasks;

static inline bool is_plugged_in(const char *name)
{
    const char *names = getenv("TEST_PLUGINS");

    return names && strstr(names, name);
}
