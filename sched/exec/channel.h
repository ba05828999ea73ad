/* A private MPI communicator, and messages on it. All of it needs the engine lock.
 *
 * The communicator for which a channel was made sends its messages as they are, under its own tags.
 * Any number of others can share the channel. Their contexts do not fit into MPI's tags, so each of
 * their messages has an envelope, and is matched here. A short one follows its envelope in one MPI
 * message. A long one is sent beside it, under a tag that the envelope names. */
#ifndef NBC_SCHED_CHANNEL_H
#define NBC_SCHED_CHANNEL_H

#include "sched/exec/route.h"
#include "sched/lock.h"

/* The owner's tags must stay below this many thirds of MPI's. */
enum { NBC_TAG_THIRDS = 3, NBC_OWNERS_THIRDS = 2 };

typedef struct {
    uint64_t context;
    int32_t tag, bytes;
    int32_t rank;     /* of the sender, in its communicator */
    int32_t data_tag; /* 0 if the data follows */
    int64_t any_source;
} nbc_envelope;

/* A send or a receive. */
typedef struct nbc_mpi_message {
    MPI_Request request; /* of the data */
    int arrived;         /* bytes of a receive */
    bool enveloped;      /* nbc_channel_test has yet to say that its envelope is through */

    /* The channel's. */
    bool posted;
    int error, source;
    MPI_Request envelope_request;
    nbc_envelope envelope;
    void *memory;
    struct nbc_mpi_message *prev, *next;
} nbc_mpi_message;

/* The receives that wait for one sender, and its messages that came before their receives. */
typedef struct {
    nbc_mpi_message *posted;
    struct nbc_unexpected *unexpected;
} nbc_match_queues;

typedef struct nbc_channel {
    MPI_Comm comm;
    int references;
    int size, highest_tag;
    int last_data_tag;
    bool has_strays; /* a call has failed, so MPI may hold a message that is never received */
    nbc_mpi_message *long_sends; /* open ones, the oldest first */
    MPI_Request listening;       /* a persistent receive of envelopes, into `inbox` */
    bool is_started;
    const void *listener; /* stands for the thread that is testing it, or is NULL */
    int nposted;
    int error;  /* in listening; the next receive that is tested takes the blame */
    int sender; /* of the one in `inbox`, or NBC_NOBODY */
    struct {
        nbc_envelope envelope;
        char data[NBC_EAGER_BYTES];
    } inbox;
    nbc_match_queues queues[]; /* by sender, and one more for all messages that are `any_source` */
} nbc_channel;

/* With one reference, and as yet no communicator. NULL if memory is short. */
nbc_channel *nbc_channel_new(int size, int highest_tag);

/* Drops the messages for a context that will never ask for them. */
void nbc_channel_forget(nbc_channel *channel, uint64_t context);

/* Ends the channel's use. The caller then frees its communicator, and the channel itself. */
void nbc_channel_close(nbc_channel *channel);

/* These are for routes that are multiplexed, and return MPI's result. */
int nbc_channel_send(const nbc_route *route, nbc_mpi_message *message, const void *memory,
                     int bytes, int peer, int tag, bool synchronous);
void nbc_channel_recv(const nbc_route *route, nbc_mpi_message *message, void *memory, int bytes,
                      int peer, int tag);

/* Takes in envelopes, and gives them to their receives. A peer's long send waits for that. This and
 * the next may let go of the lock. */
NBC_OUTLINED void nbc_channel_listen(nbc_channel *channel);

/* Clears `enveloped` once only the data's request, if there is one, remains to be tested. */
int nbc_channel_test(nbc_channel *channel, nbc_mpi_message *message);

/* For a send that has ended. */
void nbc_channel_sent(nbc_channel *channel, nbc_mpi_message *message);

/* The part of nbc_route_probe that looks at the channel. */
int nbc_channel_probe(const nbc_route *route, int tag, int *error);

/* PMPI_Test. The program's callbacks may call the library, so it may let go of the lock. The
 * request is null meanwhile, for a stall report would ask after it. */
static inline int nbc_mpi_test_request(MPI_Request *request, int *done, MPI_Status *status)
{
    if (!NBC_TEST_RUNS_CALLBACKS)
        return PMPI_Test(request, done, status);

    MPI_Request taken = *request;

    *request = MPI_REQUEST_NULL;
    nbc_unlock();

    const int error = PMPI_Test(&taken, done, status);

    nbc_lock();
    *request = taken;
    return error;
}

/* Starts a send on any route. */
static inline int nbc_mpi_send(const nbc_route *route, nbc_mpi_message *message, const void *memory,
                               int bytes, int peer, int tag, bool synchronous)
{
    if (route->multiplexed)
        return nbc_channel_send(route, message, memory, bytes, peer, tag, synchronous);
    message->enveloped = false;
    return (synchronous ? PMPI_Issend : PMPI_Isend)(memory, bytes, MPI_BYTE, peer, tag,
                                                    route->channel->comm, &message->request);
}

#endif
