/* A communicator's set-up. All of it needs the engine lock, and may let go of it.
 *
 * One rank, or a communicator that the drop-in layer has registered, needs no message. Any other
 * exchanges cards by one MPI_Iallgather, which takes the place of its first call in MPI's own order
 * of collectives. Ranks that all share memory then need nothing more. Others use the channel of
 * MPI_COMM_WORLD if that has one, and otherwise make their own with MPI_Comm_idup. */
#ifndef NBC_NBC_SETUP_H
#define NBC_NBC_SETUP_H

#include "nbc/core/comm.h"

/* Set-ups that wait for a peer. */
extern struct nbc_setup *nbc_setups;

/* Collective, for a communicator that is NBC_UNUSED. It waits for peers only where a pending
 * duplication is unsafe. */
NBC_COLD void nbc_setup_begin(nbc_comm *comm);

/* Collective and blocking. It begins the set-up if need be, and returns its result. */
int nbc_setup_finish(nbc_comm *comm);

/* The same for MPI_COMM_WORLD, on a copy that becomes its channel. It keeps the cards, from which
 * the communicators that are registered later are set up. */
int nbc_setup_world(nbc_comm *world, MPI_Comm copy);

/* Returns whether any moved. */
NBC_COLD bool nbc_setups_advance(void);

#endif
