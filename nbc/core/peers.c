#include "nbc/core/peers.h"

#include "nbc/core/engine.h"
#include "sched/exec/credit.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <stdlib.h>

void nbc_card_locate(nbc_card *card, const nbc_comm *comm)
{
    const int64_t pretended = nbc_settings[NBC_SET_RANKS_PER_NODE];
    const bool shares =
        !NBC_SIMULATED && nbc_settings[NBC_SET_SHM] && comm->size + comm->remote_size > 1;
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;

    PMPI_Get_processor_name(name, &length);
    card->node = XXH3_64bits(name, (size_t)length) +
                 (uint64_t)(pretended ? nbc_engine.world_rank / pretended : 0);
    card->shm = shares ? nbc_node_open(nbc_engine.identity) : (nbc_shm_card){0};
}

static const nbc_card *card_of(nbc_directory peers, int peer)
{
    return &peers.cards[peers.ranks ? peers.ranks[peer] : peer];
}

static bool is_self(const nbc_comm *comm, int peer)
{
    return !comm->remote_size && peer == comm->rank;
}

static bool is_near(nbc_directory peers, int peer)
{
    return peers.own->shm.identity && card_of(peers, peer)->node == peers.own->node;
}

void nbc_peers_map(const nbc_comm *comm, nbc_directory peers)
{
    for (int peer = 0; peer < nbc_comm_peers(comm); peer++)
        if (is_near(peers, peer))
            nbc_node_reach(&card_of(peers, peer)->shm, nbc_settings[NBC_SET_SINGLE_COPY]);
}

/* The link to a peer whose segment we have mapped, or NULL. */
static nbc_link *link_to(nbc_directory peers, int peer)
{
    nbc_link *link = is_near(peers, peer) ? nbc_node_link(&card_of(peers, peer)->shm) : NULL;

    return link && link->theirs ? link : NULL;
}

bool nbc_peers_have_mapped(nbc_comm *comm, nbc_directory peers)
{
    bool all = !comm->remote_size;

    for (int peer = 0; peer < nbc_comm_peers(comm); peer++) {
        const nbc_link *link = link_to(peers, peer);

        if (link && nbc_segment_mapping(link->theirs, peers.own->shm.identity) == NBC_NOT_TRIED)
            return false;
        all &= link || is_self(comm, peer);
    }
    for (int peer = 0; all && peer < comm->size; peer++) {
        const nbc_link *link = link_to(peers, peer);

        for (int other = 0; link && all && other < comm->size; other++) {
            const nbc_mapping mapping =
                other == peer
                    ? NBC_MAPPED
                    : nbc_segment_mapping(link->theirs, card_of(peers, other)->shm.identity);

            if (mapping == NBC_NOT_TRIED)
                return false;
            all = mapping == NBC_MAPPED;
        }
    }
    comm->shared_memory = all;
    return true;
}

static bool find_placement(nbc_comm *comm, nbc_directory peers)
{
    int alike = 0;

    while (!comm->remote_size && alike < comm->size &&
           card_of(peers, alike)->node == peers.own->node)
        alike++;
    if (comm->remote_size || alike == comm->size)
        return true;

    uint64_t *labels = malloc((size_t)comm->size * sizeof *labels);

    for (int rank = 0; labels && rank < comm->size; rank++)
        labels[rank] = card_of(peers, rank)->node;
    comm->placement = labels ? nbc_placement_make(labels, comm->size) : NULL;
    free(labels);
    return comm->placement;
}

/* Two ranks use their link exactly if each has mapped the other, which both can see. */
static bool find_links(nbc_comm *comm, nbc_directory peers)
{
    if (!peers.own->shm.identity && comm->route.channel)
        return true;

    nbc_link **links = comm->route.links = calloc((size_t)nbc_comm_peers(comm), sizeof(nbc_link *));

    for (int peer = 0; links && peer < nbc_comm_peers(comm); peer++) {
        nbc_link *link = link_to(peers, peer);

        links[peer] = link && nbc_link_confirm(link) ? link : NULL;
    }
    return links && (comm->remote_size || (links[comm->rank] = nbc_node_link_to_self()));
}

int nbc_peers_lay_route(nbc_comm *comm, nbc_directory peers)
{
    nbc_route *route = &comm->route;

    route->rank = comm->rank;
    if (route->channel)
        route->credits = calloc((size_t)nbc_comm_peers(comm), sizeof(nbc_credit));
    return (route->credits || !route->channel) && find_links(comm, peers) &&
                   find_placement(comm, peers)
               ? NBC_OK
               : nbc_error_from_fault(NBC_FAULT_MEMORY, "setting up comm");
}

int nbc_world_ranks(MPI_Comm user, bool remote, int size, int **ranks)
{
    MPI_Group groups[2] = {MPI_GROUP_NULL, MPI_GROUP_NULL};
    int *lists = *ranks = malloc(2 * (size_t)size * sizeof *lists), error;

    if (!lists)
        return nbc_error_from_fault(NBC_FAULT_MEMORY, "setting up comm");
    for (int i = 0; i < size; i++)
        lists[size + i] = i;
    if (!(error = (remote ? PMPI_Comm_remote_group : PMPI_Comm_group)(user, &groups[0])) &&
        !(error = PMPI_Comm_group(MPI_COMM_WORLD, &groups[1])))
        error = PMPI_Group_translate_ranks(groups[0], size, lists + size, groups[1], lists);
    for (int i = 0; i < NBC_COUNT(groups); i++)
        if (groups[i] != MPI_GROUP_NULL)
            PMPI_Group_free(&groups[i]);
    for (int i = 0; *ranks && i < size; i++)
        *ranks = error || lists[i] == MPI_UNDEFINED ? NULL : lists;
    if (!*ranks)
        free(lists);
    return error ? nbc_error_from_mpi(error, "a query about comm's group") : NBC_OK;
}
