#include "sched/exec/credit.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

typedef struct nbc_checkpoint {
    nbc_mpi_message message;
    nbc_channel *channel; /* NULL unless the message has an envelope, and its channel is open */
    struct nbc_checkpoint *next;
    char data[];
} checkpoint;

static checkpoint *orphans; /* of routes that are gone */

static bool has_ended(MPI_Request *request, int *error)
{
    int done = *request == MPI_REQUEST_NULL;
    const int failure = done ? MPI_SUCCESS : PMPI_Test(request, &done, MPI_STATUS_IGNORE);

    *error = failure ? failure : *error;
    return done || failure;
}

/* Frees it if its receive has been issued, or it has failed with `error`. */
static bool is_passed(checkpoint *c, int *error)
{
    if (!has_ended(&c->message.envelope_request, error) || !has_ended(&c->message.request, error))
        return false;
    if (c->channel)
        nbc_channel_sent(c->channel, &c->message);
    free(c);
    return true;
}

int nbc_send_at_checkpoint(const nbc_route *route, nbc_mpi_message *message, const void *memory,
                           int bytes, int peer, int tag, bool *copied)
{
    nbc_credit *credit = &route->credits[peer];
    int error = MPI_SUCCESS;

    if (credit->checkpoint && !is_passed(credit->checkpoint, &error))
        return error ? error : nbc_mpi_send(route, message, memory, bytes, peer, tag, true);
    *credit = (nbc_credit){0};
    if (error) /* its own operation has ended, so this one tells of it */
        return error;

    checkpoint *c = bytes <= NBC_EAGER_BYTES ? malloc(sizeof *c + (size_t)bytes) : NULL;

    if (!c) /* the operation waits in its place */
        return nbc_mpi_send(route, message, memory, bytes, peer, tag, true);
    c->message.envelope_request = MPI_REQUEST_NULL;
    c->channel = route->multiplexed ? route->channel : NULL;
    if (bytes > 0)
        memcpy(c->data, memory, (size_t)bytes);
    error = nbc_mpi_send(route, &c->message, c->data, bytes, peer, tag, true);
    *copied = !error;
    if (error)
        free(c);
    else
        credit->checkpoint = c;
    return error;
}

void nbc_credits_release(const nbc_route *route, int size)
{
    for (int peer = 0; route->credits && peer < size; peer++)
        if (route->credits[peer].checkpoint)
            LL_PREPEND(orphans, route->credits[peer].checkpoint);
    for (checkpoint **place = &orphans, *c; (c = *place);) {
        checkpoint *next = c->next;

        if (c->channel == route->channel && route->channel->references == 1) {
            nbc_channel_sent(c->channel, &c->message);
            c->channel = NULL;
        }
        if (is_passed(c, &(int){0}))
            *place = next;
        else
            place = &c->next;
    }
}

/* MPI may read their data until it has ended, so they stay on the list. */
void nbc_checkpoints_abandon(void)
{
    for (checkpoint *c = orphans; c; c = c->next) {
        if (c->message.envelope_request != MPI_REQUEST_NULL)
            PMPI_Request_free(&c->message.envelope_request);
        if (c->message.request != MPI_REQUEST_NULL)
            PMPI_Request_free(&c->message.request);
    }
}
