/* An alltoall in which each pair of nodes trades one message. */
#ifndef NBC_COLL_BUNDLES_H
#define NBC_COLL_BUNDLES_H

#include "coll/task.h"

/* For a node-aware task with blocks of one size, which may be in place. */
nbc_builder nbc_trade_bundles;

#endif
