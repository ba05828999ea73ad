/* Flow control for sends through MPI, which by itself queues any number of short messages at their
 * receiver. Every NBC_EAGER_MESSAGES-th send to a peer is a checkpoint: a synchronous send of a
 * copy, for which the operation does not wait. If the next is due before the receiver has got that
 * far, sends are synchronous until it has. All of it needs the engine lock. */
#ifndef NBC_SCHED_CREDIT_H
#define NBC_SCHED_CREDIT_H

#include "sched/exec/channel.h"

/* Starts out all zero. */
typedef struct nbc_credit {
    int sent; /* since the last checkpoint */
    struct nbc_checkpoint *checkpoint;
} nbc_credit;

NBC_COLD int nbc_send_at_checkpoint(const nbc_route *route, nbc_mpi_message *message,
                                    const void *memory, int bytes, int peer, int tag, bool *copied);

/* nbc_mpi_send, within the bound. If it sets `copied`, the send is over and `message` unused. */
static inline int nbc_send_on_credit(const nbc_route *route, nbc_mpi_message *message,
                                     const void *memory, int bytes, int peer, int tag,
                                     bool synchronous, bool *copied)
{
    nbc_credit *credit = &route->credits[peer];

    if (credit->sent == NBC_EAGER_MESSAGES && !synchronous)
        return nbc_send_at_checkpoint(route, message, memory, bytes, peer, tag, copied);
    credit->sent += !synchronous;
    return nbc_mpi_send(route, message, memory, bytes, peer, tag, synchronous);
}

/* For a route of `size` ranks that is going, before its channel is closed if it was the last. */
void nbc_credits_release(const nbc_route *route, int size);

/* At MPI_Finalize: leaves the checkpoints that are still open to MPI. */
void nbc_checkpoints_abandon(void);

#endif
