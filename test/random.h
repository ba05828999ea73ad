/* Seeded random numbers, the same on every rank and in every run. */
#pragma once

#include "tools/common/model.h"

static inline int random_below(uint64_t *seed, int64_t limit)
{
    *seed = model_hash(*seed, 0);
    return (int)(*seed % (uint64_t)limit);
}
