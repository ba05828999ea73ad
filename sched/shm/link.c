#include "sched/shm/link.h"

#include "sched/clock.h"
#include "sched/lock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <utlist.h>

enum {
    WHOLE,   /* a short message */
    OFFER,   /* the start of a long one, answered by one of the next two */
    ACCEPT,  /* send this many bytes as fragments */
    RELEASE, /* the receiver needs nothing more */
    FRAGMENT,
};

enum {
    STREAM_DEPTH = 4, /* fragments in flight to one peer */
    LINGER_LOOKS = 64,
    PULL_SLICE = MIB,
};

/* A packet that came before its receive. Its cell, if any, stays taken. */
typedef struct nbc_stray {
    nbc_packet packet;
    struct nbc_stray *prev, *next;
} stray;

static void hold(nbc_link *link)
{
    link->open++;
    link->endpoint->active[link->index / 64] |= (uint64_t)1 << link->index % 64;
}

static void finish(nbc_link *link, nbc_message *message)
{
    if (--link->open == 0)
        link->endpoint->active[link->index / 64] &= ~((uint64_t)1 << link->index % 64);
    message->done(message);
}

static void announce(nbc_link *link, nbc_message *message, uint8_t kind)
{
    message->owes = kind;
    DL_APPEND(link->announcing, message);
}

static inline void copy_inline(void *into, const void *from, size_t bytes)
{
    if (bytes == sizeof(double))
        memcpy(into, from, sizeof(double));
    else if (bytes > 0)
        memcpy(into, from, bytes);
}

/* ---- Writing ---- */

NBC_OUTLINED static void fill_cell(nbc_link *link, int cell, nbc_place from, int64_t bytes)
{
    char *memory = nbc_cell(link->endpoint->segment, cell);

    link->writing = true;
    nbc_unlock();
    if (from.slot.layout)
        nbc_pack(memory, from, bytes);
    else
        nbc_kernels->copy(memory, nbc_address(from), (size_t)bytes);
    nbc_lock();
    link->writing = false;
}

/* Programs repeat themselves, so the room for another message like this one is claimed now. */
static void expect_another(const nbc_link *link, nbc_header header)
{
    nbc_segment *segment = link->endpoint->segment;
    const int cell = link->endpoint->next_small_cell;

    if (header.cell == NBC_NO_CELL) {
        nbc_claim_lines(link->out.ring->packets[link->out.written % NBC_RING_PACKETS].inlined,
                        header.bytes);
    } else {
        nbc_claim_lines(&segment->busy[cell], 1);
        nbc_claim_lines(nbc_cell(segment, cell), header.bytes);
    }
}

/* The header goes last: the reader spins on its line, and would take it back between stores. */
static inline void write_data(nbc_link *link, nbc_packet *packet, nbc_header header, nbc_place from)
{
    char *inlined = header.bytes <= NBC_TINY_BYTES ? packet->tiny : packet->inlined;

    if (header.cell != NBC_NO_CELL)
        fill_cell(link, header.cell, from, header.bytes);
    else if (from.slot.layout)
        nbc_pack(inlined, from, header.bytes);
    else
        copy_inline(inlined, nbc_address(from), header.bytes);
    packet->header = header;
    nbc_ring_publish(&link->out, packet);
    if (header.kind == WHOLE && header.bytes > NBC_TINY_BYTES)
        expect_another(link, header);
}

static void write_handshake(nbc_link *link, nbc_packet *packet, const nbc_message *message)
{
    const uint64_t me = (uintptr_t)message;
    const uint64_t source = message->data.slot.layout ? 0 : (uintptr_t)nbc_address(message->data);
    const bool offers = message->owes == OFFER;

    packet->handshake =
        offers ? (nbc_handshake){me, 0, source} : (nbc_handshake){message->partner, me};
    packet->header = (nbc_header){message->owes, NBC_NO_CELL, message->tag,
                                  (uint32_t)(offers ? message->bytes : message->wanted),
                                  .address = message->context};
    nbc_ring_publish(&link->out, packet);
}

/* Cells are taken in turn, which leaves the reader the longest time to give one back. */
static int take_small_cell(nbc_endpoint *endpoint)
{
    const int cell =
        nbc_cell_take(endpoint->segment, 0, NBC_SMALL_CELLS, endpoint->next_small_cell);

    endpoint->next_small_cell = (cell + 1) % NBC_SMALL_CELLS;

    return cell;
}

/* Writes a send's first packet. Returns whether that was all of it. */
static inline bool write_opening(nbc_link *link, nbc_packet *packet, nbc_message *message)
{
    const bool short_enough = message->bytes <= NBC_SMALL_CELL_BYTES && !message->synchronous;
    const bool needs_cell = message->bytes > NBC_INLINE_BYTES;
    const int cell = short_enough && needs_cell ? take_small_cell(link->endpoint) : NBC_NO_CELL;

    if (!short_enough || (needs_cell && cell == NBC_NO_CELL)) {
        message->owes = OFFER;
        write_handshake(link, packet, message);
        return false;
    }
    write_data(link, packet,
               (nbc_header){WHOLE, (int16_t)cell, message->tag, (uint32_t)message->bytes,
                            .address = message->context},
               message->data);
    return true;
}

NBC_OUTLINED static bool write_announcements(nbc_link *link)
{
    bool moved = false;

    for (nbc_packet *packet; link->announcing && !link->writing &&
                             (packet = nbc_ring_vacancy(&link->out, NBC_RING_PACKETS));) {
        nbc_message *message = link->announcing;
        bool finished = message->owes == RELEASE;

        DL_DELETE(link->announcing, message);
        if (message->owes == WHOLE)
            finished = write_opening(link, packet, message);
        else
            write_handshake(link, packet, message);
        if (finished)
            finish(link, message);
        moved = true;
    }
    return moved;
}

/* Fragments are small enough for even a modest message to keep both cores busy at once. */
static int64_t fragment_bytes(const nbc_message *message)
{
    const int64_t share = nbc_round_up(message->wanted / 4, 4 * (int64_t)KIB);

    return nbc_min(NBC_LARGE_CELL_BYTES, nbc_max(share, 4 * (int64_t)KIB));
}

/* Long messages take turns, a fragment at a time. */
NBC_OUTLINED static bool write_fragments(nbc_link *link)
{
    int written = 0;

    for (nbc_packet *packet; written < STREAM_DEPTH && link->streaming && !link->writing &&
                             (packet = nbc_ring_vacancy(&link->out, STREAM_DEPTH));
         written++) {
        nbc_message *message = link->streaming;
        const int cell =
            nbc_cell_take(link->endpoint->segment, NBC_SMALL_CELLS, NBC_LARGE_CELLS, 0);
        const int64_t bytes =
            nbc_min(message->wanted - message->moved,
                    cell == NBC_NO_CELL ? NBC_INLINE_BYTES : fragment_bytes(message));

        DL_DELETE(link->streaming, message);
        write_data(link, packet,
                   (nbc_header){FRAGMENT, (int16_t)cell, 0, (uint32_t)bytes,
                                (uint32_t)message->moved, message->partner},
                   nbc_place_after(message->data, message->moved));
        message->moved += bytes;
        if (message->moved == message->wanted)
            finish(link, message);
        else
            DL_APPEND(link->streaming, message);
    }
    return written > 0;
}

/* The packet for a new message, if none is queued before it. */
static inline nbc_packet *next_opening(nbc_link *link)
{
    return link->announcing || link->writing ? NULL
                                             : nbc_ring_vacancy(&link->out, NBC_RING_PACKETS);
}

bool nbc_link_send_inline(nbc_link *link, uint64_t context, uint32_t tag, nbc_place data,
                          int64_t bytes)
{
    nbc_packet *packet = bytes <= NBC_INLINE_BYTES ? next_opening(link) : NULL;

    if (packet)
        write_data(link, packet,
                   (nbc_header){WHOLE, NBC_NO_CELL, tag, (uint32_t)bytes, .address = context},
                   data);
    return packet;
}

NBC_OUTLINED bool nbc_link_send(nbc_link *link, nbc_message *message)
{
    nbc_packet *packet = next_opening(link);

    if (packet && write_opening(link, packet, message))
        return true;
    if (!packet)
        announce(link, message, WHOLE);
    hold(link);
    return false;
}

/* ---- Reading ---- */

static inline void store(const nbc_message *message, int64_t offset, const char *incoming,
                         int64_t bytes)
{
    const nbc_place into = nbc_place_after(message->data, offset);

    if (message->fold && message->incoming_first)
        message->fold(nbc_address(into), incoming, message->operand + offset, (size_t)bytes);
    else if (message->fold)
        message->fold(nbc_address(into), message->operand + offset, incoming, (size_t)bytes);
    else if (into.slot.layout)
        nbc_unpack(into, incoming, bytes);
    else if (bytes > NBC_INLINE_BYTES)
        nbc_kernels->copy(nbc_address(into), incoming, (size_t)bytes);
    else
        copy_inline(nbc_address(into), incoming, (size_t)bytes);
}

/* Stores a packet's data, and lets go of the packet: off the ring if `reader` is given. That comes
 * before a cell is read, so other threads can read on while this one holds no lock. */
static inline void read_data(nbc_link *link, nbc_message *message, const nbc_packet *packet,
                             nbc_reader *reader)
{
    const nbc_header header = packet->header;
    const int64_t bytes = nbc_min(header.bytes, message->bytes);

    if (header.cell == NBC_NO_CELL)
        store(message, header.offset,
              header.bytes <= NBC_TINY_BYTES ? packet->tiny : packet->inlined, bytes);
    if (reader)
        nbc_ring_consume(reader);
    if (header.cell != NBC_NO_CELL) {
        nbc_claim_lines(&link->theirs->busy[header.cell], 1);
        nbc_unlock();
        store(message, header.offset, nbc_cell(link->theirs, header.cell), bytes);
        nbc_cell_give(link->theirs, header.cell);
        nbc_lock();
    }
    message->moved += bytes;
}

/* A fold reads fragments without storing them, so it never pulls. */
static bool could_pull(const nbc_link *link, const nbc_message *message)
{
    return link->pid && message->source && message->wanted >= NBC_GAUGED_FROM && !message->fold &&
           !message->data.slot.layout;
}

static nbc_gauge *gauge_for(nbc_link *link, const nbc_message *message)
{
    return &link->gauges[nbc_gauge_index(message->kind, message->wanted)];
}

NBC_OUTLINED static void answer_offer(nbc_link *link, nbc_message *message, nbc_handshake offer)
{
    message->wanted = nbc_min(message->length, message->bytes);
    message->partner = offer.sender;
    message->source = offer.source;
    message->spent = 0;
    if (could_pull(link, message) && nbc_gauge_says_pull(gauge_for(link, message), message->duplex))
        DL_APPEND(link->pulling, message);
    else
        announce(link, message, message->wanted ? ACCEPT : RELEASE);
}

/* Gives a receive the packet that opens its message. Returns whether that was all of it. */
static inline bool match(nbc_link *link, nbc_message *message, const nbc_packet *packet,
                         nbc_reader *reader)
{
    message->length = packet->header.bytes;
    message->moved = 0;
    if (packet->header.kind == WHOLE) {
        read_data(link, message, packet, reader);
        return true;
    }
    answer_offer(link, message, packet->handshake);
    if (reader)
        nbc_ring_consume(reader);
    return false;
}

/* If the kernel refuses, fragments take over, for this message and all later ones. */
NBC_OUTLINED static bool pull(nbc_link *link)
{
    nbc_message *message = link->pulling;

    if (!message)
        return false;

    const size_t bytes = (size_t)nbc_min(PULL_SLICE, message->wanted - message->moved);
    const struct iovec into = {nbc_address(nbc_place_after(message->data, message->moved)), bytes};
    const struct iovec from = {(void *)(uintptr_t)(message->source + (uint64_t)message->moved),
                               bytes};
    const pid_t pid = link->pid;
    const int64_t start = nbc_now();

    DL_DELETE(link->pulling, message);
    nbc_unlock();
    const bool pulled = pid && process_vm_readv(pid, &into, 1, &from, 1, 0) == (ssize_t)bytes;
    nbc_lock();
    message->moved = pulled ? message->moved + (int64_t)bytes : 0;
    message->spent += nbc_now() - start;
    if (!pulled)
        link->pid = 0;
    else if (message->moved == message->wanted)
        nbc_gauge_note(gauge_for(link, message), true, message->spent, message->wanted);
    if (pulled && message->moved < message->wanted)
        DL_APPEND(link->pulling, message);
    else
        announce(link, message, pulled ? RELEASE : ACCEPT);
    return true;
}

static bool is_for(const nbc_packet *packet, const nbc_message *message)
{
    return packet->header.tag == message->tag && packet->header.address == message->context;
}

/* With no memory, the packet stays on the ring and is tried again. */
NBC_OUTLINED static bool set_aside(nbc_link *link, const nbc_packet *packet)
{
    stray *kept = link->endpoint->spare_strays;
    const bool inlined = packet->header.kind == WHOLE && packet->header.cell == NBC_NO_CELL &&
                         packet->header.bytes > NBC_TINY_BYTES;

    if (kept)
        LL_DELETE(link->endpoint->spare_strays, kept);
    else if (!(kept = aligned_alloc(alignof(stray), sizeof *kept)))
        return false;
    memcpy(&kept->packet, packet, inlined ? sizeof *packet : offsetof(nbc_packet, inlined));
    DL_APPEND(link->strays, kept);
    nbc_ring_consume(&link->in);
    return true;
}

static bool read_opening(nbc_link *link, const nbc_packet *packet)
{
    nbc_message *message = link->posted;

    while (message && !is_for(packet, message))
        message = message->next;
    if (!message)
        return set_aside(link, packet);
    DL_DELETE(link->posted, message);
    if (match(link, message, packet, &link->in))
        finish(link, message);
    return true;
}

NBC_OUTLINED static void read_fragment(nbc_link *link, const nbc_packet *packet)
{
    nbc_message *message = (nbc_message *)(uintptr_t)packet->header.address;

    const int64_t start = could_pull(link, message) ? nbc_now() : 0;

    read_data(link, message, packet, &link->in);
    message->spent += start ? nbc_now() - start : 0;
    if (message->moved < message->wanted)
        return;
    if (start)
        nbc_gauge_note(gauge_for(link, message), false, message->spent, message->wanted);
    finish(link, message);
}

NBC_OUTLINED static void read_answer(nbc_link *link, const nbc_packet *packet)
{
    nbc_message *message = (nbc_message *)(uintptr_t)packet->handshake.sender;
    const bool accepted = packet->header.kind == ACCEPT;

    message->partner = packet->handshake.receiver;
    message->wanted = packet->header.bytes;
    message->moved = 0;
    nbc_ring_consume(&link->in);
    if (accepted)
        DL_APPEND(link->streaming, message);
    else
        finish(link, message);
}

/* Stops when nothing is open, so that a full ring holds back a peer that is running ahead. */
static bool read_packets(nbc_link *link)
{
    int read = 0;

    for (const nbc_packet *packet;
         read < NBC_RING_PACKETS && link->open && (packet = nbc_ring_peek(&link->in)); read++) {
        const uint8_t kind = packet->header.kind;

        if (kind == FRAGMENT) {
            read_fragment(link, packet);
            return true; /* so that our own fragments keep pace */
        }
        if (kind == ACCEPT || kind == RELEASE)
            read_answer(link, packet);
        else if (!read_opening(link, packet))
            break;
    }
    return read > 0;
}

bool nbc_link_recv(nbc_link *link, nbc_message *message)
{
    stray *early = link->strays;
    bool finished = false;

    while (early && !is_for(&early->packet, message))
        early = early->next;

    /* If the message is next on the ring, the receive need never be queued. */
    const nbc_packet *next = early || link->posted ? NULL : nbc_ring_peek(&link->in);

    if (next && next->header.kind <= OFFER && is_for(next, message)) {
        finished = match(link, message, next, &link->in);
    } else if (early) {
        DL_DELETE(link->strays, early);
        finished = match(link, message, &early->packet, NULL);
        LL_PREPEND(link->endpoint->spare_strays, early);
    } else {
        DL_APPEND(link->posted, message);
    }
    if (!finished)
        hold(link);
    return finished;
}

/* ---- Endpoints ---- */

bool nbc_endpoint_poll(nbc_endpoint *endpoint)
{
    bool moved = false;

    for (int word = 0; word < NBC_COUNT(endpoint->active); word++)
        for (uint64_t bits = endpoint->active[word]; bits; bits &= bits - 1) {
            nbc_link *link = &endpoint->links[64 * word + __builtin_ctzll(bits)];

            moved |= read_packets(link);
            if (link->pulling || link->announcing || link->streaming) {
                moved |= pull(link);
                moved |= write_announcements(link);
                moved |= write_fragments(link);
            }
        }
    return moved;
}

void nbc_endpoint_linger(const nbc_endpoint *endpoint)
{
    if (!endpoint->active[0])
        return;

    const nbc_reader *reader = &endpoint->links[__builtin_ctzll(endpoint->active[0])].in;

    for (int look = 0; look < LINGER_LOOKS && !nbc_ring_peek(reader); look++)
        continue;
}

nbc_link *nbc_link_add(nbc_endpoint *endpoint, uint64_t identity, nbc_segment *theirs, pid_t pid)
{
    const int index = endpoint->nlinks;

    if (index == NBC_SHM_PEERS)
        return NULL;
    endpoint->links[endpoint->nlinks++] = (nbc_link){.endpoint = endpoint,
                                                     .index = (unsigned)index,
                                                     .out.ring = &endpoint->segment->rings[index],
                                                     .theirs = theirs,
                                                     .identity = identity,
                                                     .pid = pid};
    if (theirs)
        atomic_store(&endpoint->segment->reader[index], identity);
    return &endpoint->links[index];
}

bool nbc_link_confirm(nbc_link *link)
{
    for (int i = 0; link->theirs && !link->in.ring && i < NBC_SHM_PEERS; i++)
        if (atomic_load(&link->theirs->reader[i]) == link->endpoint->identity)
            link->in.ring = &link->theirs->rings[i];
    return link->in.ring;
}

static void drop_strays(nbc_link *link, const uint64_t *context)
{
    stray *early, *next;

    DL_FOREACH_SAFE (link->strays, early, next) {
        if (context && early->packet.header.address != *context)
            continue;
        if (early->packet.header.cell != NBC_NO_CELL)
            nbc_cell_give(link->theirs, early->packet.header.cell);
        DL_DELETE(link->strays, early);
        LL_PREPEND(link->endpoint->spare_strays, early);
    }
}

void nbc_endpoint_forget(nbc_endpoint *endpoint, uint64_t context)
{
    for (int i = 0; i < endpoint->nlinks; i++)
        drop_strays(&endpoint->links[i], &context);
}

void nbc_endpoint_clear(nbc_endpoint *endpoint)
{
    for (int i = 0; i < endpoint->nlinks; i++)
        drop_strays(&endpoint->links[i], NULL);
    for (stray *spare; (spare = endpoint->spare_strays); free(spare))
        endpoint->spare_strays = spare->next;
}
