/* A kind of memory, such as the host's or a device's. The executor gives it every local step that
 * touches such memory, and lets transports see the host's alone. A new kind is a folder, and a row
 * in table.c. */
#pragma once

#include "sched/data/reduce.h"

/* One slice of a copy or a reduce. A pack is a copy to plain bytes, and an unpack one from them.
 * Each place is in memory of the kind that is given the task, or in the host's. */
typedef struct {
    nbc_place out, a, b;
    int64_t bytes;
    int64_t whole_bytes;        /* of the step that it is a slice of */
    const nbc_reducer *reducer; /* NULL for a copy */
    void *workspace;            /* as much host memory as the reducer asks for */
    nbc_fault fault;            /* the result */
    uintptr_t state;            /* the kind's own */
} nbc_local_task;

typedef struct {
    /* Both are NULL for the host, which has all memory that no other kind owns. */
    bool (*is_present)(void);
    bool (*owns)(uintptr_t address);

    /* Begin an nbc_local_task. They are called without the lock, from any thread. */
    void (*copy)(void *task);
    void (*reduce)(void *task);

    /* Whether the task has finished. NULL if it always has once it was begun. */
    bool (*test)(nbc_local_task *task);
} nbc_memory_kind;

extern const nbc_memory_kind nbc_host_memory;

/* It ends with NULL. */
extern const nbc_memory_kind *const nbc_memory_kinds[];
