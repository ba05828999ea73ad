/* Every rank trades one block with every other directly, on either kind of communicator. */
#pragma once

#include "coll/task.h"

/* Peer i gets block i of t->in, or its only block, and fills block i of t->out. At most a window
 * of trades is open; in place, scratch holds only the blocks of the open ones. */
nbc_builder nbc_pairwise;
