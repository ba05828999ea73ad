/* What the library keeps for a communicator. It hangs on it as an attribute, and lives until both
 * the communicator and its last operation are gone. All of it needs the engine lock. */
#ifndef NBC_NBC_COMM_H
#define NBC_NBC_COMM_H

#include "nbc/core/error.h"
#include "nbc/core/settings.h"
#include "nbc/core/topology.h"
#include "sched/exec/run.h"

typedef enum {
    NBC_UNUSED,     /* no collective has been called yet */
    NBC_SETTING_UP, /* calls wait their turn */
    NBC_READY,
    NBC_BROKEN, /* set-up failed, and so does every call */
} nbc_comm_phase;

/* The last is for messages that an operation takes from any source. */
enum { NBC_NONBLOCKING_TAGS, NBC_PERSISTENT_TAGS, NBC_WILDCARD_TAGS, NBC_TAG_RANGES };

/* Nonblocking and persistent operations are numbered apart. */
typedef struct {
    uint64_t next;
    struct nbc_op *ops; /* in order: those in flight, or the persistent ones until they are freed */
} nbc_sequence;

typedef struct nbc_comm {
    nbc_comm_phase phase;
    int references;
    int rank, size, remote_size;
    bool adopted;       /* the drop-in layer serves it */
    bool shared_memory; /* every pair of ranks has a link */
    nbc_route route;    /* over our own duplicate, so that the program's traffic never meets ours */
    uint32_t tag_mask;
    int queued;               /* operations that wait for their tag */
    nbc_sequence sequence[2]; /* by `persistent` */
    nbc_options options;
    nbc_placement *placement; /* NULL on one node, and between groups */
    nbc_topology *topology;   /* once a call has needed it */
    MPI_Comm user;            /* MPI_COMM_NULL once it is freed */
    MPI_Info info;
    struct nbc_comm *prev, *next, *next_freed;
    int64_t failed_calls;
    int failure;
    char why[NBC_MESSAGE_CHARS];
    char name[MPI_MAX_OBJECT_NAME];
} nbc_comm;

extern nbc_comm *nbc_all_comms, *nbc_recent_comm;

NBC_OUTLINED int nbc_comm_find(MPI_Comm user, nbc_comm **comm);

/* Local: it does not begin the set-up. */
static inline int nbc_comm_of(MPI_Comm user, nbc_comm **comm)
{
    *comm = nbc_recent_comm;
    return *comm && (*comm)->user == user ? NBC_OK : nbc_comm_find(user, comm);
}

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

/* Retires every state, at MPI_Finalize. */
void nbc_comms_release(void);

#endif
