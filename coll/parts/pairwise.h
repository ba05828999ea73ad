/* Every rank trades one block with every other directly, on either kind of communicator. */
#ifndef NBC_COLL_PAIRWISE_H
#define NBC_COLL_PAIRWISE_H

#include "coll/task.h"

/* Peer i gets block i of t->in, or its only block, and fills block i of t->out. At most a window
 * of trades is open; in place, scratch holds only the blocks of the open ones. */
nbc_builder nbc_pairwise;

#endif
