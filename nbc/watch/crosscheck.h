/* NBC_CHECK: before an operation runs, all ranks compare their calls, and all fail if they differ.
 */
#ifndef NBC_NBC_CROSSCHECK_H
#define NBC_NBC_CROSSCHECK_H

#include "nbc/core/op.h"

/* Chains the comparison in front of the operation's own schedule. */
NBC_COLD int nbc_crosscheck_begin(nbc_op *op);

#endif
