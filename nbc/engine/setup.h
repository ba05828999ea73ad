/* A communicator's set-up. Its calls may let go of the lock, and none of them waits for a peer.
 *
 * One rank, or a communicator that the drop-in layer has registered, needs no message. Any other
 * exchanges cards by one MPI_Iallgather, which takes the place of its first call in MPI's own order
 * of collectives. Ranks that all share memory then need nothing more. Others use the channel of
 * MPI_COMM_WORLD if that has one, and otherwise make their own with MPI_Comm_idup. */
#pragma once

#include "nbc/engine/engine.h"

/* Whether the caller must first let other set-ups advance. */
bool nbc_setup_must_wait(const nbc_engine *engine, const nbc_comm *comm);

/* Collective, for a communicator that is NBC_UNUSED. `copy` is MPI_COMM_NULL, except under the
 * drop-in layer for MPI_COMM_WORLD. Then it becomes the channel, and the cards are kept for the
 * communicators that are registered later. */
void nbc_setup_begin(nbc_engine *engine, nbc_comm *comm, MPI_Comm copy);

/* Returns whether any moved. */
NBC_COLD bool nbc_setups_advance(nbc_engine *engine);
