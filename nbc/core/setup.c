#include "nbc/core/setup.h"

#include "nbc/core/engine.h"
#include "nbc/core/op.h"
#include "nbc/drive/progress.h"
#include "sched/shm/node.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <stdlib.h>

typedef struct {
    uint64_t node, settings;
    uint64_t context; /* a proposal: the first rank's is taken */
    nbc_shm_card shm;
} card;

/* Combined with MPI_MAX over signed values, which some MPIs get wrong for unsigned ones. On an
 * intercommunicator each group learns the other's. */
enum { FIRST_CONTEXT, DISSENTER, UNLINKED, VERDICT_FIELDS };

typedef struct {
    nbc_poller poller;
    nbc_comm *comm;
    enum { DUPLICATING, EXCHANGING, AGREEING } stage;
    MPI_Request request;
    MPI_Comm duplicate;
    int64_t mine[VERDICT_FIELDS], agreed[VERDICT_FIELDS];

    card own, cards[];
} setup;

static uint64_t node_identity(void)
{
    const int64_t pretended = nbc_settings[NBC_SET_RANKS_PER_NODE];
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;

    PMPI_Get_processor_name(name, &length);
    return XXH3_64bits(name, (size_t)length) +
           (uint64_t)(pretended ? nbc_engine.world_rank / pretended : 0);
}

static int exchange_cards(setup *s)
{
    static uint64_t proposals;
    nbc_comm *comm = s->comm;
    const bool shares = nbc_settings[NBC_SET_SHM] && comm->size + comm->remote_size > 1;

    comm->route.comm = s->duplicate;
    proposals++;
    s->own = (card){node_identity(), nbc_settings_digest(),
                    XXH3_64bits_withSeed(&proposals, sizeof proposals, nbc_engine.identity) >> 1,
                    shares ? nbc_node_open(nbc_engine.identity) : (nbc_shm_card){0}};

    const int error = PMPI_Comm_set_errhandler(s->duplicate, MPI_ERRORS_RETURN);

    return error ? error
                 : PMPI_Iallgather(&s->own, sizeof(card), MPI_BYTE, s->cards, sizeof(card),
                                   MPI_BYTE, s->duplicate, &s->request);
}

/* The agreement is also the barrier after which every rank has tried to map its neighbours. */
static int map_and_agree(setup *s)
{
    const nbc_comm *comm = s->comm;

    s->mine[FIRST_CONTEXT] = (int64_t)s->cards[0].context;
    for (int peer = 0; peer < nbc_comm_peers(comm); peer++) {
        const card *theirs = &s->cards[peer];
        const bool near = theirs->node == s->own.node && s->own.shm.identity;
        const nbc_link *link =
            near ? nbc_node_reach(&theirs->shm, nbc_settings[NBC_SET_SINGLE_COPY]) : NULL;

        if (theirs->settings != (comm->remote_size ? s->own : s->cards[0]).settings)
            s->mine[DISSENTER] = 1 + peer;
        if (!(link && link->theirs) && (comm->remote_size || peer != comm->rank))
            s->mine[UNLINKED] = 1;
    }
    return PMPI_Iallreduce(s->mine, s->agreed, VERDICT_FIELDS, MPI_INT64_T, MPI_MAX, s->duplicate,
                           &s->request);
}

/* Two ranks use their link exactly if each has mapped the other, which both can see. */
static int lay_route(const setup *s)
{
    nbc_comm *comm = s->comm;
    const size_t peers = (size_t)nbc_comm_peers(comm);

    for (size_t peer = 0; peer < peers; peer++) {
        nbc_link *link = nbc_node_link(&s->cards[peer].shm);

        if (!link || !nbc_link_confirm(link))
            continue;
        if (!comm->route.links && !(comm->route.links = calloc(peers, sizeof(nbc_link *))))
            return nbc_error_from_fault(NBC_FAULT_MEMORY, "setting up comm");
        comm->route.links[peer] = link;
    }
    return NBC_OK;
}

/* Each range of tags is a power of two of them. */
static uint32_t tag_mask(void)
{
    const int *highest = NULL;
    int found = 0;

    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &highest, &found);

    const int64_t tags = nbc_min(nbc_settings[NBC_SET_TAG_RANGE],
                                 ((found ? *highest : INT16_MAX) + 1LL) / NBC_TAG_RANGES);

    return (1U << (63 - __builtin_clzll((uint64_t)tags))) - 1;
}

static int conclude(const setup *s)
{
    nbc_comm *comm = s->comm;
    const int64_t dissenter = nbc_max(s->mine[DISSENTER], s->agreed[DISSENTER]);

    if (dissenter)
        return nbc_error(
            NBC_MISMATCH,
            "rank %d was started with other settings than its peers: NBC_CHECK, "
            "NBC_LEAVE_TO_MPI, NBC_TAG_RANGE and those that nbc-info marks as options must agree",
            (int)dissenter - 1);
    comm->route.context = (uint64_t)s->mine[FIRST_CONTEXT] + (uint64_t)s->agreed[FIRST_CONTEXT];
    comm->shared_memory = !s->mine[UNLINKED] && !s->agreed[UNLINKED];
    comm->tag_mask = tag_mask();
    return lay_route(s);
}

static void settle(nbc_comm *comm, int result)
{
    comm->phase = result ? NBC_BROKEN : NBC_READY;
    comm->failure = result;
    if (result)
        snprintf(comm->why, sizeof comm->why, "%s", NBC_Last_error());
    nbc_ops_resume(comm);
}

static void end(setup *s, int result)
{
    nbc_poller_remove(&s->poller);
    nbc_in_flight--;
    settle(s->comm, result);
    nbc_comm_release(s->comm);
    free(s);
}

static bool advance(nbc_poller *poller)
{
    setup *s = NBC_OWNER(poller, setup, poller);
    int done = 0, error = PMPI_Test(&s->request, &done, MPI_STATUS_IGNORE);

    if (!error && !done)
        return false;
    if (!error && s->stage == AGREEING) {
        end(s, conclude(s));
        return true;
    }
    if (!error)
        error = s->stage++ == DUPLICATING ? exchange_cards(s) : map_and_agree(s);
    if (error)
        end(s, nbc_error_from_mpi(error, "setting up comm"));
    return true;
}

/* Duplication runs the program's attribute callbacks, so it holds no lock. */
static int duplicate(setup *s, MPI_Comm user)
{
    nbc_backoff backoff = {0};
    int done = NBC_IDUP_IS_SAFE;

    nbc_unlock();
    int error = PMPI_Comm_idup(user, &s->duplicate, &s->request);
    nbc_lock();
    while (!error && !done && !(error = PMPI_Test(&s->request, &done, MPI_STATUS_IGNORE)) && !done)
        nbc_wait_step(&backoff, NBC_NO_CALLBACKS);
    return error;
}

void nbc_setup_begin(nbc_comm *comm)
{
    setup *s = calloc(1, sizeof *s + (size_t)nbc_comm_peers(comm) * sizeof(card));

    if (!s) {
        settle(comm, nbc_error_from_fault(NBC_FAULT_MEMORY, "setting up comm"));
        return;
    }
    s->comm = comm;
    comm->phase = NBC_SETTING_UP;
    comm->references++;
    s->duplicate = comm->route.comm;
    s->request = MPI_REQUEST_NULL;

    const int error = s->duplicate == MPI_COMM_NULL ? duplicate(s, comm->user) : MPI_SUCCESS;

    s->poller.advance = advance;
    nbc_poller_add(&s->poller);
    nbc_work_began();
    if (error)
        end(s, nbc_error_from_mpi(error, "MPI_Comm_idup"));
}

int nbc_setup_finish(nbc_comm *comm)
{
    nbc_backoff backoff = {0};

    if (comm->phase == NBC_UNUSED)
        nbc_setup_begin(comm);
    while (comm->phase == NBC_SETTING_UP)
        nbc_wait_step(&backoff, NBC_NO_CALLBACKS);
    return comm->failure ? nbc_error(comm->failure, "%s", comm->why) : NBC_OK;
}
