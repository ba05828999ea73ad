/* A gather or scatter through node leaders, pipelined across the two levels. */
#pragma once

#include "coll/parts/fan.h"
#include "coll/parts/teams.h"

/* For a node-aware task. Every rank reads the sizes in `blocks`; only the root uses its memory. */
void nbc_fan_in_waves(nbc_recorder *r, const nbc_task *t, nbc_fan_direction direction,
                      const nbc_sorted *blocks, nbc_span mine);
