/* Between the two groups of an intercommunicator. A rank can only reach the other group, so what a
 * group's leader has for its own members goes through the other leader. */
#pragma once

#include "coll/task.h"

/* Leaves the reduction of the other group's t->in, in rank order, in every rank's t->out. */
nbc_builder nbc_allreduce_across;
