/* The writing half of a link. */
#include "sched/shm/protocol.h"

enum { STREAM_DEPTH = 4 }; /* fragments in flight to one peer */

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

bool nbc_link_announce(nbc_link *link)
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
bool nbc_link_stream(nbc_link *link)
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
