/* An alltoall in which each pair of nodes trades one message. */
#pragma once

#include "coll/task.h"

/* For a node-aware task with blocks of one size, which may be in place. */
nbc_builder nbc_exchange_bundles;
