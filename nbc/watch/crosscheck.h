/* NBC_CHECK: before an operation runs, ranks compare their calls, and all fail if they differ. */
#ifndef NBC_WATCH_CROSSCHECK_H
#define NBC_WATCH_CROSSCHECK_H

#include "nbc/engine/op.h"

/* For an engine's `before_run`: chains the comparison in front of the operation's own schedule. */
NBC_COLD int nbc_crosscheck_begin(nbc_op *op);

#endif
