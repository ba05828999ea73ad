#include "nbc/core/setup.h"

#include "nbc/core/engine.h"
#include "nbc/core/op.h"
#include "nbc/drive/progress.h"
#include "sched/shm/node.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <stdlib.h>

typedef struct {
    uint64_t node, digests[NBC_DIGESTS];
    uint64_t context; /* a proposal: the first rank's is taken */
    nbc_shm_card shm;
} card;

/* Combined with MPI_MAX over signed values, which some MPIs get wrong for unsigned ones. On an
 * intercommunicator each group learns the other's. */
enum {
    FIRST_CONTEXT,
    UNLINKED,
    SHORT_OF_MEMORY, /* this and the rest hold 1 + a rank, or 0 */
    DISSENTERS,
    VERDICT_FIELDS = DISSENTERS + NBC_DIGESTS
};

typedef struct {
    nbc_poller poller;
    nbc_comm *comm;
    enum { DUPLICATING, EXCHANGING, AGREEING } stage;
    MPI_Request request;
    MPI_Comm duplicate;
    int64_t mine[VERDICT_FIELDS], agreed[VERDICT_FIELDS];

    card own, cards[];
} setup;

static int duplicating; /* set-ups at that stage */

static uint64_t node_identity(void)
{
    const int64_t pretended = nbc_settings[NBC_SET_RANKS_PER_NODE];
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;

    PMPI_Get_processor_name(name, &length);
    return XXH3_64bits(name, (size_t)length) +
           (uint64_t)(pretended ? nbc_engine.world_rank / pretended : 0);
}

/* Each range of tags is a power of two of them. */
static int find_tag_mask(nbc_comm *comm)
{
    const int *highest = NULL;
    int found = 0;
    const int error = PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &highest, &found);
    const int64_t tags = nbc_min(nbc_settings[NBC_SET_TAG_RANGE],
                                 ((found ? *highest : INT16_MAX) + 1LL) / NBC_TAG_RANGES);

    comm->tag_mask = (1U << (63 - __builtin_clzll((uint64_t)tags))) - 1;
    return error;
}

static int exchange_cards(setup *s)
{
    static uint64_t proposals;
    nbc_comm *comm = s->comm;
    const bool shares =
        !NBC_SIMULATED && nbc_settings[NBC_SET_SHM] && comm->size + comm->remote_size > 1;

    comm->route.comm = s->duplicate;
    proposals++;
    s->own.node = node_identity();
    s->own.context = XXH3_64bits_withSeed(&proposals, sizeof proposals, nbc_engine.identity) >> 1;
    s->own.shm = shares ? nbc_node_open(nbc_engine.identity) : (nbc_shm_card){0};

    int error = PMPI_Comm_set_errhandler(s->duplicate, MPI_ERRORS_RETURN);

    error = error ? error : find_tag_mask(comm);
    return error ? error
                 : PMPI_Iallgather(&s->own, sizeof(card), MPI_BYTE, s->cards, sizeof(card),
                                   MPI_BYTE, s->duplicate, &s->request);
}

static bool find_placement(const setup *s)
{
    nbc_comm *comm = s->comm;
    int alike = 0;

    while (!comm->remote_size && alike < comm->size && s->cards[alike].node == s->own.node)
        alike++;
    if (comm->remote_size || alike == comm->size)
        return true;

    uint64_t *labels = malloc((size_t)comm->size * sizeof *labels);

    for (int rank = 0; labels && rank < comm->size; rank++)
        labels[rank] = s->cards[rank].node;
    comm->placement = labels ? nbc_placement_make(labels, comm->size) : NULL;
    free(labels);
    return comm->placement;
}

/* The agreement is also the barrier after which every rank has tried to map its neighbours. All
 * memory is taken before it, so that a shortage fails every rank. */
static int map_and_agree(setup *s)
{
    nbc_comm *comm = s->comm;
    const card *first = comm->remote_size ? &s->own : &s->cards[0];

    s->mine[FIRST_CONTEXT] = (int64_t)s->cards[0].context;
    for (int peer = 0; peer < nbc_comm_peers(comm); peer++) {
        const card *theirs = &s->cards[peer];
        const bool near = theirs->node == s->own.node && s->own.shm.identity;
        const nbc_link *link =
            near ? nbc_node_reach(&theirs->shm, nbc_settings[NBC_SET_SINGLE_COPY]) : NULL;

        for (int i = 0; i < NBC_DIGESTS; i++)
            if (theirs->digests[i] != first->digests[i])
                s->mine[DISSENTERS + i] = 1 + peer;
        if (!(link && link->theirs) && (comm->remote_size || peer != comm->rank))
            s->mine[UNLINKED] = 1;
    }
    if (s->own.shm.identity)
        comm->route.links = calloc((size_t)nbc_comm_peers(comm), sizeof(nbc_link *));
    if ((s->own.shm.identity && !comm->route.links) || !find_placement(s))
        s->mine[SHORT_OF_MEMORY] = 1 + comm->rank;
    return PMPI_Iallreduce(s->mine, s->agreed, VERDICT_FIELDS, MPI_INT64_T, MPI_MAX, s->duplicate,
                           &s->request);
}

/* Two ranks use their link exactly if each has mapped the other, which both can see. */
static void lay_route(const setup *s)
{
    const nbc_comm *comm = s->comm;

    for (int peer = 0; comm->route.links && peer < nbc_comm_peers(comm); peer++) {
        nbc_link *link = nbc_node_link(&s->cards[peer].shm);

        comm->route.links[peer] = link && nbc_link_confirm(link) ? link : NULL;
    }
}

static int culprit(const setup *s, int field)
{
    return (int)nbc_max(s->mine[field], s->agreed[field]) - 1;
}

static int conclude(const setup *s)
{
    static const char *const subjects[NBC_DIGESTS] = {
        [NBC_DIGEST_RULES] =
            "tuning rules than its peers: give every rank the same NBC_TUNING_FILE",
        [NBC_DIGEST_OPTIONS] = "options than its peers: forced algorithms, and all else that "
                               "nbc-info marks as an option, must agree",
        [NBC_DIGEST_SETTINGS] =
            "settings than its peers: NBC_CHECK, NBC_LEAVE_TO_MPI, NBC_TAG_RANGE "
            "and the options' variables must agree",
    };
    nbc_comm *comm = s->comm;

    for (int i = 0; i < NBC_DIGESTS; i++)
        if (culprit(s, DISSENTERS + i) >= 0)
            return nbc_error(NBC_MISMATCH, "rank %d has other %s", culprit(s, DISSENTERS + i),
                             subjects[i]);
    if (culprit(s, SHORT_OF_MEMORY) >= 0)
        return nbc_error(NBC_OOR, "setting up comm: rank %d is out of memory",
                         culprit(s, SHORT_OF_MEMORY));
    comm->route.context = (uint64_t)s->mine[FIRST_CONTEXT] + (uint64_t)s->agreed[FIRST_CONTEXT];
    comm->shared_memory = !s->mine[UNLINKED] && !s->agreed[UNLINKED];
    lay_route(s);
    return NBC_OK;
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

static int test(setup *s, int *done)
{
    *done = s->request == MPI_REQUEST_NULL;
    return *done ? MPI_SUCCESS : PMPI_Test(&s->request, done, MPI_STATUS_IGNORE);
}

static bool advance(nbc_poller *poller)
{
    setup *s = NBC_OWNER(poller, setup, poller);
    int done = 0, error = test(s, &done);

    if (!error && !done)
        return false;
    duplicating -= s->stage == DUPLICATING;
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

    /* MPICH finds contexts for two duplications at a time. A third on a group of one rank retries
     * for ever, with no progress that could let the others end. */
    while (s->comm->size == 1 && duplicating > 1)
        nbc_wait_step(&backoff, NBC_NO_CALLBACKS);
    nbc_unlock();
    int error = PMPI_Comm_idup(user, &s->duplicate, &s->request);
    nbc_lock();
    while (!error && !done && !(error = test(s, &done)) && !done)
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
    nbc_settings_digest(&comm->options, s->own.digests);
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
    else
        duplicating++;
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
