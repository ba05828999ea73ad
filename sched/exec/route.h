/* How to reach the ranks of one communicator. */
#ifndef NBC_SCHED_ROUTE_H
#define NBC_SCHED_ROUTE_H

#include "sched/pmpi.h"
#include "sched/shm/link.h"

typedef struct {
    uint64_t context;
    nbc_link **links; /* by rank, NULL where MPI is the way; or NULL for all */

    /* The way through MPI. There is no channel if every rank has a link. */
    struct nbc_channel *channel;
    struct nbc_credit *credits; /* by rank */
    bool multiplexed;           /* others use the channel too, so messages need envelopes */
    bool any_source;            /* its receivers find their messages with nbc_route_probe */
    int rank;
    int *ranks; /* in the channel, or NULL if they are the same */
} nbc_route;

/* The rank, below `size`, of a sender whose message has arrived for a route that is `multiplexed`
 * and `any_source`; or NBC_NOBODY. An error of MPI's is stored in `error`. */
int nbc_route_probe(const nbc_route *route, int size, int tag, int *error);

#endif
