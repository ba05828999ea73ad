#include "sched/transport/mpi/channel.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum { ENVELOPES_PER_TURN = 32 };

typedef struct nbc_unexpected {
    struct nbc_unexpected *prev, *next;
    int source;
    nbc_envelope envelope; /* the data of a short message follows */
} unexpected;

nbc_channel *nbc_channel_new(nbc_env *env, struct nbc_checkpoint **orphans, int size,
                             int highest_tag)
{
    nbc_channel *channel =
        calloc(1, sizeof *channel + ((size_t)size + 1) * sizeof(nbc_match_queues));

    if (!channel)
        return NULL;
    channel->comm = MPI_COMM_NULL;
    channel->env = env;
    channel->orphans = orphans;
    channel->references = 1;
    channel->size = size;
    channel->highest_tag = highest_tag;
    channel->listening = MPI_REQUEST_NULL;
    channel->sender = NBC_NOBODY;
    return channel;
}

static void drop_unexpected(nbc_channel *channel, const uint64_t *context)
{
    for (nbc_match_queues *q = channel->queues; q <= channel->queues + channel->size; q++) {
        unexpected *early, *next;

        DL_FOREACH_SAFE (q->unexpected, early, next) {
            if (context && early->envelope.context != *context)
                continue;
            DL_DELETE(q->unexpected, early);
            nbc_pool_give(&channel->env->pool, early);
        }
    }
}

void nbc_channel_forget(nbc_channel *channel, uint64_t context)
{
    drop_unexpected(channel, &context);
}

void nbc_channel_close(nbc_channel *channel)
{
    if (channel->is_started) {
        PMPI_Cancel(&channel->listening);
        PMPI_Wait(&channel->listening, MPI_STATUS_IGNORE);
    }
    if (channel->listening != MPI_REQUEST_NULL)
        PMPI_Request_free(&channel->listening);
    drop_unexpected(channel, NULL);
}

static int rank_in_channel(const nbc_message *m)
{
    return m->route->ranks ? m->route->ranks[m->peer] : m->peer;
}

static void open_envelope(nbc_mpi_message *message, void *memory, int bytes, int data_tag)
{
    const nbc_message *m = &message->base;

    message->envelope =
        (nbc_envelope){m->route->context, m->tag, bytes, m->route->rank, data_tag, m->any_source};
    message->request = message->envelope_request = MPI_REQUEST_NULL;
    message->envelope_is_open = true;
    message->posted = message->receives;
    message->error = MPI_SUCCESS;
    message->memory = memory;
}

static size_t length_of(const nbc_envelope *envelope)
{
    return sizeof *envelope + (envelope->data_tag ? 0 : (size_t)envelope->bytes);
}

typedef struct {
    MPI_Request request;
    int error, *done;
    MPI_Status *status;
} request_test;

static void test_request(void *arg)
{
    request_test *t = arg;

    t->error = PMPI_Test(&t->request, t->done, t->status);
}

/* The request is null meanwhile, for a stall report would ask after it. */
int nbc_mpi_test_request(nbc_env *env, MPI_Request *request, int *done, MPI_Status *status)
{
    if (!nbc_mpi.test_runs_callbacks)
        return PMPI_Test(request, done, status);

    request_test t = {*request, MPI_SUCCESS, done, status};

    *request = MPI_REQUEST_NULL;
    env->run_unlocked(env, test_request, &t);
    *request = t.request;
    return t.error;
}

/* ---- Sending ---- */

/* Long sends are synchronous, so a tag is free again once its send has ended. The highest tag is
 * that of the envelopes. */
static int take_data_tag(nbc_channel *channel)
{
    const int first = (int)((channel->highest_tag + 1LL) / NBC_TAG_THIRDS * NBC_OWNERS_THIRDS);

    for (;;) {
        const int next = channel->last_data_tag + 1;
        const int tag = channel->last_data_tag =
            next > first && next < channel->highest_tag ? next : first;
        nbc_mpi_message *oldest = channel->long_sends;

        if (!oldest || oldest->envelope.data_tag != tag)
            return tag;
        DL_DELETE(channel->long_sends, oldest); /* it keeps the tag for another cycle */
        DL_APPEND(channel->long_sends, oldest);
    }
}

int nbc_channel_send(nbc_mpi_message *message)
{
    const nbc_message *m = &message->base;
    const void *memory = nbc_address(m->data);
    nbc_channel *channel = m->route->channel;
    const int to = rank_in_channel(m), bytes = (int)m->bytes;
    nbc_envelope *packet = m->synchronous || bytes > NBC_EAGER_BYTES
                               ? NULL
                               : nbc_pool_take(&channel->env->pool, sizeof *packet + (size_t)bytes);
    int error = MPI_SUCCESS;

    open_envelope(message, packet, bytes, packet ? 0 : take_data_tag(channel));
    if (packet) {
        *packet = message->envelope;
        if (bytes > 0)
            memcpy(packet + 1, memory, (size_t)bytes);
    } else {
        error = PMPI_Issend(memory, bytes, MPI_BYTE, to, message->envelope.data_tag, channel->comm,
                            &message->request);
    }
    if (error)
        return error;
    error =
        PMPI_Isend(packet ? packet : &message->envelope, (int)length_of(&message->envelope),
                   MPI_BYTE, to, channel->highest_tag, channel->comm, &message->envelope_request);
    if (error && packet)
        nbc_pool_give(&channel->env->pool, packet);
    else if (error)
        PMPI_Request_free(&message->request); /* nobody will ever ask for it */
    else if (!packet)
        DL_APPEND(channel->long_sends, message);
    return error;
}

void nbc_channel_sent(nbc_channel *channel, nbc_mpi_message *message)
{
    if (message->memory)
        nbc_pool_give(&channel->env->pool, message->memory);
    else
        DL_DELETE(channel->long_sends, message);
}

/* ---- Receiving ---- */

static nbc_match_queues *queues_for(nbc_channel *channel, const nbc_envelope *envelope, int source)
{
    return &channel->queues[envelope->any_source ? channel->size : source];
}

static bool is_for(const nbc_envelope *envelope, int source, const nbc_mpi_message *message)
{
    return envelope->tag == message->envelope.tag &&
           envelope->context == message->envelope.context && source == message->source;
}

static void deliver(const nbc_channel *channel, const nbc_envelope *envelope,
                    nbc_mpi_message *message)
{
    const int room = message->envelope.bytes;

    message->posted = false;
    message->base.length = envelope->bytes;
    if (envelope->data_tag)
        message->error = PMPI_Irecv(message->memory, room, MPI_BYTE, message->source,
                                    envelope->data_tag, channel->comm, &message->request);
    else if (envelope->bytes > room)
        message->error = MPI_ERR_TRUNCATE;
    else if (envelope->bytes > 0)
        memcpy(message->memory, envelope + 1, (size_t)envelope->bytes);
}

/* With no memory, the message stays in the inbox and is tried again. */
static bool empty_inbox(nbc_channel *channel)
{
    const nbc_envelope *envelope = &channel->inbox.envelope;
    nbc_match_queues *q = queues_for(channel, envelope, channel->sender);
    nbc_mpi_message *message = q->posted;

    while (message && !is_for(envelope, channel->sender, message))
        message = message->next;
    if (message) {
        DL_DELETE(q->posted, message);
        channel->nposted--;
        deliver(channel, envelope, message);
    } else {
        unexpected *early = nbc_pool_take(&channel->env->pool,
                                          offsetof(unexpected, envelope) + length_of(envelope));

        if (!early)
            return false;
        early->source = channel->sender;
        memcpy((char *)early + offsetof(unexpected, envelope), &channel->inbox,
               length_of(envelope));
        DL_APPEND(q->unexpected, early);
    }
    channel->sender = NBC_NOBODY;
    return true;
}

static int start_listening(nbc_channel *channel)
{
    int error = MPI_SUCCESS;

    if (channel->listening == MPI_REQUEST_NULL)
        error = PMPI_Recv_init(&channel->inbox, sizeof channel->inbox, MPI_BYTE, MPI_ANY_SOURCE,
                               channel->highest_tag, channel->comm, &channel->listening);
    error = error ? error : PMPI_Start(&channel->listening);
    channel->is_started = !error;
    return error;
}

/* Takes the next message in, unless `done` says that none is there. One thread listens at a time,
 * but a callback inside its test may do so too, which is why the request is a persistent one. */
static int take_one(nbc_channel *channel, bool stays_locked, int *done)
{
    static _Thread_local char this_thread;
    const void *outer = channel->listener;
    MPI_Status status;
    int error = MPI_SUCCESS;

    *done = 0;
    if (outer && outer != &this_thread)
        return MPI_SUCCESS;
    if (channel->sender == NBC_NOBODY) {
        if (!channel->is_started && (error = start_listening(channel)))
            return error;

        MPI_Request request = channel->listening;

        channel->listener = &this_thread;
        error = stays_locked ? PMPI_Test(&request, done, &status)
                             : nbc_mpi_test_request(channel->env, &request, done, &status);
        channel->listener = outer;
        *done = *done && channel->is_started;
        channel->is_started &= !error && !*done;
        if (error || !*done)
            return error;
        channel->sender = status.MPI_SOURCE;
    }
    *done = empty_inbox(channel);
    return MPI_SUCCESS;
}

void nbc_channel_recv(nbc_mpi_message *message, void *memory, int bytes)
{
    nbc_channel *channel = message->base.route->channel;

    open_envelope(message, memory, bytes, 0);
    message->source = rank_in_channel(&message->base);

    nbc_match_queues *q = queues_for(channel, &message->envelope, message->source);
    unexpected *early = q->unexpected;

    while (early && !is_for(&early->envelope, early->source, message))
        early = early->next;
    if (!early) {
        DL_APPEND(q->posted, message);
        channel->nposted++;
        return;
    }
    DL_DELETE(q->unexpected, early);
    deliver(channel, &early->envelope, message);
    nbc_pool_give(&channel->env->pool, early);
}

/* Listening stops with the last receive, since a further test would delay that one's operation. */
int nbc_channel_test(nbc_mpi_message *message)
{
    nbc_channel *channel = message->base.route->channel;
    int done = 1;

    for (int turn = 0, more = 1;
         more && turn < ENVELOPES_PER_TURN && !channel->error && channel->nposted > 0; turn++)
        channel->error = take_one(channel, false, &more);
    if (!message->envelope_is_open)
        return MPI_SUCCESS;
    if (message->envelope_request != MPI_REQUEST_NULL)
        message->error = nbc_mpi_test_request(channel->env, &message->envelope_request, &done,
                                              MPI_STATUS_IGNORE);
    if (message->posted && channel->error) {
        nbc_match_queues *q = queues_for(channel, &message->envelope, message->source);

        DL_DELETE(q->posted, message);
        channel->nposted--;
        message->posted = false;
        message->error = channel->error;
        channel->error = MPI_SUCCESS;
    }
    message->envelope_is_open = !message->error && (message->posted || !done);
    return message->error;
}

int nbc_channel_probe(nbc_transport *transport, const nbc_route *route, int tag, int *error)
{
    nbc_channel *channel = route->channel;
    const unexpected *early;

    (void)transport;
    for (int turn = 0, done = 1; done && turn < ENVELOPES_PER_TURN && !*error; turn++)
        *error = take_one(channel, true, &done);
    DL_FOREACH (channel->queues[channel->size].unexpected, early)
        if (early->envelope.context == route->context && early->envelope.tag == tag)
            return early->envelope.rank;
    return NBC_NOBODY;
}
