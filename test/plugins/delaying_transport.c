/* A transport over local datagram sockets that holds each send for a random number of passes, so
 * that messages overtake one another wherever the interface allows. It leaves a third of all pairs
 * of ranks to the other transports, so that rounds mix them. */
#include "test/plugins/plugins.h"
#include "test/random.h"

#include <assert.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <utlist.h>

enum { LONGEST_DELAY = 12, FRAGMENT_BYTES = 32 * KIB, NAME_BYTES = 6, RECEIPT = -1 };

typedef struct {
    uint64_t context, from;
    struct message *send;  /* in the process `from`, or for a receipt in this one */
    int64_t bytes, offset; /* RECEIPT, for the answer to a synchronous send */
    int tag, rank;
    bool synchronous;
} header;

/* A message that has begun to arrive. */
typedef struct arrival {
    header header;
    int64_t received;
    bool matched;
    struct arrival *prev, *next;
    char data[];
} arrival;

typedef struct message {
    nbc_message base;
    uint64_t to, due;
    int64_t sent;
    arrival *match;
    struct message *prev, *next;
} message;

_Static_assert(sizeof(message) <= NBC_MESSAGE_ROOM, "it must fit the executor's room");

typedef struct {
    nbc_transport base;
    int socket;
    uint64_t address, passes, seed;
    message *sends, *recvs;
    arrival *arrivals;
} delayer;

long overtaking_sends;

static bool is_present(void)
{
    return is_plugged_in("transport");
}

/* ---- Set-up ---- */

/* An address is the abstract name that the kernel makes up for a socket. */
static void advertise(nbc_transport *t, void *address)
{
    delayer *d = (delayer *)t;
    struct sockaddr_un name = {AF_UNIX};

    if (!d->address) {
        d->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (bind(d->socket, (struct sockaddr *)&name, sizeof name.sun_family) ||
            getsockname(d->socket, (struct sockaddr *)&name, &(socklen_t){sizeof name}))
            abort();
        memcpy(&d->address, name.sun_path, NAME_BYTES);
        d->seed = d->address;
    }
    *(uint64_t *)address = d->address;
}

static nbc_fault connect_route(nbc_transport *t, nbc_route *route, const nbc_peer_list *peers)
{
    for (int peer = 0; peer < peers->size; peer++) {
        const uint64_t address = *(uint64_t *)nbc_address_in(nbc_card_of(peers, peer), t);

        if (address && (route->rank + peer) % 3 != 0)
            nbc_route_serve(route, peer, t, (void *)address, false);
    }
    return NBC_FAULT_NONE;
}

static void close_socket(nbc_transport *t)
{
    delayer *d = (delayer *)t;
    arrival *a, *next;

    DL_FOREACH_SAFE (d->arrivals, a, next)
        free(a);
    if (d->address)
        close(d->socket);
}

/* ---- Sending ---- */

static bool put(const delayer *d, uint64_t to, header h, const char *data, int64_t bytes)
{
    struct sockaddr_un name = {AF_UNIX};
    struct iovec parts[] = {{&h, sizeof h}, {(void *)data, (size_t)bytes}};

    memcpy(name.sun_path, &to, NAME_BYTES);
    return sendmsg(d->socket,
                   &(struct msghdr){&name, sizeof name.sun_family + NAME_BYTES, parts, 2}, 0) >= 0;
}

static nbc_issue_status send_later(nbc_path *path, nbc_message *base)
{
    delayer *d = (delayer *)path->transport;
    message *m = (message *)base, *older;

    m->to = (uintptr_t)path->state;
    m->due = d->passes + (uint64_t)random_below(&d->seed, LONGEST_DELAY);
    m->sent = 0;
    DL_FOREACH (d->sends, older)
        if (older->to == m->to && older->base.tag == base->tag && older->due > m->due)
            m->due = older->due;
    DL_APPEND(d->sends, m);
    return NBC_IN_PROGRESS;
}

/* Returns whether all of it has gone. */
static bool put_fragments(const delayer *d, message *m)
{
    const nbc_message *b = &m->base;

    do {
        const int64_t bytes = nbc_min(FRAGMENT_BYTES, b->bytes - m->sent);

        if (!put(d, m->to,
                 (header){b->route->context, d->address, m, b->bytes, m->sent, b->tag,
                          b->route->rank, b->synchronous},
                 nbc_address(b->data) + m->sent, bytes))
            return false;
        m->sent += bytes;
    } while (m->sent < b->bytes);
    return true;
}

static bool send_due(delayer *d)
{
    uint64_t full = 0; /* a bit for each destination that must wait for the next pass */
    bool moved = false;
    message *m, *next;

    DL_FOREACH_SAFE (d->sends, m, next) {
        const uint64_t bit = (uint64_t)1 << nbc_hash_bits(m->to, 6);

        moved |= m->due > d->passes;
        if (m->due > d->passes || full & bit)
            continue;
        if (!put_fragments(d, m)) {
            full |= bit;
            continue;
        }
        moved = true;
        overtaking_sends += m != d->sends;
        DL_DELETE(d->sends, m);
        if (!m->base.synchronous)
            m->base.done(&m->base);
    }
    return moved;
}

/* ---- Receiving ---- */

static bool is_for(const arrival *a, const nbc_route *route, int tag)
{
    return !a->matched && a->header.context == route->context && a->header.tag == tag;
}

static bool try_to_match(message *m, arrival *a)
{
    if (m->match || !is_for(a, m->base.route, m->base.tag) || a->header.rank != m->base.peer)
        return false;
    m->match = a;
    return a->matched = true;
}

static nbc_issue_status recv_later(nbc_path *path, nbc_message *base)
{
    delayer *d = (delayer *)path->transport;
    message *m = (message *)base;

    m->match = NULL;
    for (arrival *a = d->arrivals; a && !try_to_match(m, a);)
        a = a->next;
    DL_APPEND(d->recvs, m);
    return NBC_IN_PROGRESS;
}

static arrival *arrival_for(delayer *d, header h)
{
    arrival *a = d->arrivals;

    while (a &&
           (a->header.from != h.from || a->header.send != h.send || a->received == a->header.bytes))
        a = a->next;
    if (a)
        return a;
    /* Calls of malloc would be counted as the library's. */
    if (posix_memalign((void **)&a, sizeof(void *), sizeof *a + (size_t)h.bytes))
        abort();
    *a = (arrival){h};
    DL_APPEND(d->arrivals, a);
    for (message *m = d->recvs; m && !try_to_match(m, a);)
        m = m->next;
    return a;
}

static bool read_socket(delayer *d)
{
    struct {
        header header;
        char data[FRAGMENT_BYTES];
    } packet;
    bool moved = false;

    for (ssize_t length; (length = read(d->socket, &packet, sizeof packet)) > 0; moved = true) {
        const header h = packet.header;
        arrival *a = h.offset == RECEIPT ? NULL : arrival_for(d, h);

        if (a) {
            memcpy(a->data + h.offset, packet.data, (size_t)length - sizeof h);
            a->received += length - (ssize_t)sizeof h;
        } else {
            h.send->base.done(&h.send->base);
        }
    }
    return moved;
}

static bool deliver(delayer *d)
{
    bool moved = false;
    message *m, *next;

    DL_FOREACH_SAFE (d->recvs, m, next) {
        arrival *a = m->match;

        if (!a || a->received < a->header.bytes ||
            (a->header.synchronous &&
             !put(d, a->header.from, (header){.send = a->header.send, .offset = RECEIPT}, "", 0)))
            continue;
        assert(!m->base.data.slot.layout && !m->base.fold);
        nbc_unpack(m->base.data, a->data, nbc_min(a->received, m->base.bytes));
        m->base.length = a->received;
        DL_DELETE(d->arrivals, a);
        DL_DELETE(d->recvs, m);
        free(a);
        m->base.done(&m->base);
        moved = true;
    }
    return moved;
}

static bool progress(nbc_transport *t)
{
    delayer *d = (delayer *)t;
    bool moved = send_due(d);

    d->passes++;
    moved |= read_socket(d);
    return deliver(d) || moved;
}

static int probe(nbc_transport *t, const nbc_route *route, int tag, int *error)
{
    delayer *d = (delayer *)t;
    const arrival *a;

    (void)error;
    read_socket(d);
    DL_FOREACH (d->arrivals, a)
        if (is_for(a, route, tag))
            return a->header.rank;
    return NBC_NOBODY;
}

const nbc_transport_ops delaying_transport = {
    .priority = 40,
    .state_bytes = sizeof(delayer),
    .address_bytes = sizeof(uint64_t),
    .is_present = is_present,
    .close = close_socket,
    .advertise = advertise,
    .connect = connect_route,
    .send = send_later,
    .recv = recv_later,
    .progress = progress,
    .probe = probe,
};
