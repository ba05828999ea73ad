/* NBC_CHECK: before an operation runs, ranks compare their calls, and all fail if they differ. */
#pragma once

#include "nbc/engine/op.h"

/* For an engine's `before_run`: chains the comparison in front of the operation's own schedule. */
NBC_COLD int nbc_crosscheck_begin(nbc_op *op);
