/* A communicator's set-up, as one nonblocking sequence: duplicate it, exchange cards, map the
 * neighbours' memory, and agree on the outcome. */
#ifndef NBC_NBC_SETUP_H
#define NBC_NBC_SETUP_H

#include "nbc/core/comm.h"

/* Collective, for a communicator that is NBC_UNUSED. It duplicates it, unless route.comm is set
 * already, and waits for peers only where a pending duplication is unsafe. */
NBC_COLD void nbc_setup_begin(nbc_comm *comm);

/* Collective and blocking. It begins the set-up if need be, and returns its result. */
int nbc_setup_finish(nbc_comm *comm);

#endif
