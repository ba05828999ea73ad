/* Copies and reduces, a slice at a time, by the kind of memory that they touch. */
#pragma once

#include "sched/exec/state.h"

/* The kind that owns a place. */
const nbc_memory_kind *nbc_memory_of(const nbc_run *run, nbc_place place);

/* Goes on with `whole`, whose places and bytes are those of all its slices. */
NBC_OUTLINED nbc_outcome nbc_local_advance(nbc_run *run, const nbc_step *step,
                                           const nbc_local_task *whole);

NBC_OUTLINED nbc_outcome nbc_local_step(nbc_run *run, const nbc_step *step);
