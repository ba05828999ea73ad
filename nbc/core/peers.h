/* From the cards of a communicator's ranks to its route. All of it needs the engine lock. */
#ifndef NBC_NBC_PEERS_H
#define NBC_NBC_PEERS_H

#include "nbc/core/comm.h"
#include "sched/shm/node.h"

/* What a rank tells the others at set-up. */
typedef struct nbc_card {
    uint64_t node, digests[NBC_DIGESTS];
    uint64_t context; /* a proposal: the first rank's is taken */
    nbc_shm_card shm;
    uint32_t duplicates;        /* it has begun to duplicate the communicator */
    uint32_t has_world_channel; /* and so could do without */
} nbc_card;

/* The ranks of a communicator, or its remote group. Peer i has cards[ranks[i]], or cards[i]. */
typedef struct {
    const nbc_card *own, *cards;
    const int *ranks;
} nbc_directory;

/* Fills in where this process is, and makes its segment if the communicator could use one. */
void nbc_card_locate(nbc_card *card, const nbc_comm *comm);

/* Maps the segments of the peers on this node. */
void nbc_peers_map(const nbc_comm *comm, nbc_directory peers);

/* Returns false until the peers have done the same. Then all ranks have come to the same
 * comm->shared_memory, with no further message: each reads what the others have mapped. */
bool nbc_peers_have_mapped(nbc_comm *comm, nbc_directory peers);

/* After that, and once the route has its channel if it needs one: finds links and placement. */
int nbc_peers_lay_route(nbc_comm *comm, nbc_directory peers);

/* Yields the ranks in MPI_COMM_WORLD of the communicator's group, or of its remote group, for the
 * caller to free; or NULL if any of them is not there. */
int nbc_world_ranks(MPI_Comm user, bool remote, int size, int **ranks);

#endif
