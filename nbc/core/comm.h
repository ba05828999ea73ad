/* What the library keeps for a communicator. It hangs on it as an attribute, and lives until both
 * the communicator and its last operation are gone. All of it needs the engine lock. */
#ifndef NBC_NBC_COMM_H
#define NBC_NBC_COMM_H

#include "nbc/core/error.h"
#include "nbc/core/settings.h"
#include "nbc/core/topology.h"
#include "sched/exec/run.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

typedef enum {
    NBC_UNUSED,     /* no collective has been called yet */
    NBC_SETTING_UP, /* calls wait their turn */
    NBC_READY,
    NBC_BROKEN, /* set-up failed, and so does every call */
} nbc_comm_phase;

/* The last is for messages that an operation takes from any source, which MPI never sees as tags.
 */
enum { NBC_NONBLOCKING_TAGS, NBC_PERSISTENT_TAGS, NBC_WILDCARD_TAGS };

/* For the stall report: since when something has looked the same. */
typedef struct {
    uint64_t fingerprint;
    int64_t since;
    bool reported;
} nbc_stall;

/* Nonblocking and persistent operations are numbered apart. */
typedef struct {
    uint64_t next;
    struct nbc_op *ops; /* in order: those in flight, or the persistent ones until they are freed */
} nbc_sequence;

typedef struct nbc_comm {
    nbc_comm_phase phase;
    int references;
    int rank, size, remote_size; /* of a registered one, `size` is 0 until its first use */
    bool is_like_world; /* MPI_COMM_WORLD or a registered duplicate, whose ranks need no map */
    bool registered;    /* by the drop-in layer, which serves it; see context.h */
    bool shared_memory; /* every pair of ranks has a link */
    nbc_route route;    /* never over `user`, so that the program's traffic never meets ours */
    uint32_t tag_mask;
    struct nbc_op *queued; /* the first nonblocking operation that has not begun */
    bool admitting;
    nbc_sequence sequence[2]; /* by `persistent` */
    nbc_options options;
    nbc_placement *placement; /* NULL on one node, and between groups */
    nbc_topology *topology;   /* once a call has needed it */
    MPI_Comm user;            /* MPI_COMM_NULL once it is freed */
    MPI_Info info;
    struct nbc_comm *prev, *next, *next_freed;
    struct nbc_card *cards;       /* of MPI_COMM_WORLD, under the drop-in layer */
    uint64_t children;            /* communicators that all its ranks have made from it */
    struct nbc_lineage *lineages; /* the same count, for each group that has made some alone */
    UT_hash_handle hh;            /* among the registered ones, by `user` */
    const char *awaited;          /* by its set-up */
    nbc_stall stall;
    int64_t failed_calls;
    int failure;
    char why[NBC_MESSAGE_CHARS];
    char name[MPI_MAX_OBJECT_NAME];
} nbc_comm;

/* `nbc_world` is NULL unless MPI_COMM_WORLD has a state. */
extern nbc_comm *nbc_all_comms, *nbc_recent_comm, *nbc_world;

/* The private duplicates that exist. */
extern int nbc_channels;

NBC_OUTLINED int nbc_comm_find(MPI_Comm user, nbc_comm **comm);

/* Local: it does not begin the set-up. */
static inline int nbc_comm_of(MPI_Comm user, nbc_comm **comm)
{
    *comm = nbc_recent_comm;
    return *comm && (*comm)->user == user ? NBC_OK : nbc_comm_find(user, comm);
}

/* A state that is not attached to a communicator yet, or NULL if memory is short. */
nbc_comm *nbc_comm_new(void);

/* Makes the state live as long as `user`. Returns MPI's result. */
int nbc_comm_attach(nbc_comm *comm, MPI_Comm user);

/* The same for the duplicate that this thread makes next of comm->user, which must have a state.
 * That works for MPI_Comm_idup, whose result may not be touched until it completes, and keeps ours
 * the last attribute to be deleted. Returns the previous offer if that was not taken. */
nbc_comm *nbc_comm_offer(nbc_comm *comm);

/* Has nbc_comm_of find an attached state in a table of ours. MPICH's search of its attributes
 * crashes once it has begun to delete them. Returns whether there was memory. */
bool nbc_comm_register(nbc_comm *comm);

/* NULL unless it is registered. It makes no MPI call. */
nbc_comm *nbc_comm_registered(MPI_Comm user);

static inline int nbc_comm_peers(const nbc_comm *comm)
{
    return comm->remote_size ? comm->remote_size : comm->size;
}

static inline int nbc_require_one_group(const nbc_comm *comm)
{
    return comm->remote_size ? nbc_error(NBC_INVALID_PARAM, "comm is an intercommunicator")
                             : NBC_OK;
}

/* These two ask MPI about the program's communicator, which must not be freed meanwhile. */
static inline int nbc_comm_need_topology(nbc_comm *comm)
{
    return comm->topology ? NBC_OK : nbc_topology_read(comm->user, comm->rank, &comm->topology);
}

void nbc_comm_read_name(nbc_comm *comm);

NBC_COLD void nbc_comm_retire(nbc_comm *comm);

static inline void nbc_comm_release(nbc_comm *comm)
{
    if (--comm->references == 0)
        nbc_comm_retire(comm);
}

/* Takes note of the communicators that the program has freed. */
void nbc_comms_note_freed(void);

/* Frees a list of retired states. It runs the program's callbacks, so the lock must not be held. */
void nbc_comms_free(nbc_comm *retired);

/* Retires every state, at MPI_Finalize, and gives the attribute key back. */
void nbc_comms_release(void);

#endif
